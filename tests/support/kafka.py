"""Publishing to and reading from a real Kafka, and a broker of the test's own."""

import json
import logging
import os
import socket
import subprocess
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property

import msgpack
from confluent_kafka import OFFSET_END, Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient

from support.paths import ROOT
from support.process import Port, Process, Server
from support.waiting import TIMEOUT_S, wait_until

LAUNCHER = ROOT / "scripts/lib/kafka"


@dataclass(frozen=True)
class Message:
    key: bytes | None
    value: bytes | None
    headers: dict[str, str]  # bytes that are not UTF-8 survive, as surrogate escapes
    partition: int
    offset: int

    def json(self):
        return json.loads(self.value)

    def msgpack(self):
        return msgpack.unpackb(self.value, strict_map_key=False, unicode_errors="surrogateescape")


class Kafka:
    """A client. `properties` are librdkafka's, for TLS or SASL. A `shared` broker outlives the test."""

    def __init__(self, address, properties=None, shared=False):
        self.address = address
        self.shared = shared
        self.properties = {
            "bootstrap.servers": address,
            "logger": logging.getLogger("kafka"),
            "reconnect.backoff.max.ms": 500,
            **(properties or {}),
        }

    @cached_property
    def admin(self):
        return AdminClient(self.properties)

    @cached_property
    def producer(self):
        return Producer({**self.properties, "enable.idempotence": True, "message.max.bytes": 100_000_000})

    def consumer(self, group="unused", **properties):
        """One that joins no group and commits nothing unless told to."""
        return Consumer({**self.properties, "group.id": group, "enable.auto.commit": False, **properties})

    @cached_property
    def _offsets_client(self):
        # A consumer, since it retries while a new topic finds its leader, which the admin client does not.
        return self.consumer()

    def end_offsets(self, topic):
        """By partition."""
        client = self._offsets_client

        def read():
            partitions = client.list_topics(topic, TIMEOUT_S).topics[topic].partitions
            latest = [TopicPartition(topic, number, OFFSET_END) for number in partitions]
            with suppress(KafkaException):  # while a partition has no leader, as after its broker was away
                return latest and {end.partition: end.offset for end in client.offsets_for_times(latest, TIMEOUT_S)}

        return wait_until(read, f"the offsets of {topic}")

    def topic_names(self, prefix=""):
        return sorted(name for name in self.admin.list_topics(timeout=TIMEOUT_S).topics if name.startswith(prefix))

    def delete_topics(self, names):
        for deletion in self.admin.delete_topics(names).values() if names else ():
            deletion.result(TIMEOUT_S)

    def members(self, group):
        """The members of a consumer group; none while it rebalances."""
        description = self.admin.describe_consumer_groups([group])[group].result(TIMEOUT_S)
        return description.members if description.state.name == "STABLE" else []

    def tool(self, name, *arguments):
        """The output of one of Kafka's own tools, such as "consumer.group.ConsumerGroupCommand"."""
        command = [LAUNCHER, "tool", name, "--bootstrap-server", self.address, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout


class Topic:
    """Reads from the start by assignment, so that it joins no group and takes nothing from the fleet."""

    def __init__(self, kafka, name):
        self.name = name
        self._kafka = kafka
        self._consumer = None
        self._messages = []
        self._read_up_to = {}

    def publish(self, value, headers=None, key=None, partition=-1):
        """Returns once the broker has it. Bytes and text go as they are, anything else as JSON."""
        self.publish_all([{"value": value, "headers": headers, "key": key, "partition": partition}])

    def publish_all(self, messages):
        """Each is a dict of `publish`'s arguments, or a Message to send again to the same partition."""
        errors = []
        for message in messages:
            fields = vars(message) if isinstance(message, Message) else message
            value = fields["value"]
            self._kafka.producer.produce(
                self.name,
                value if isinstance(value, bytes | str | None) else json.dumps(value),
                key=fields.get("key"),
                partition=fields.get("partition", -1),
                headers=[(name, _to_bytes(text)) for name, text in (fields.get("headers") or {}).items()],
                on_delivery=lambda error, _: error and errors.append(error),
            )
        assert self._kafka.producer.flush(TIMEOUT_S) == 0
        assert not errors

    def messages(self):
        """Everything that the topic held when this was called."""
        ends = self.end_offsets()
        if self._consumer is None:
            self._consumer = self._kafka.consumer(**{"enable.partition.eof": True, "fetch.wait.max.ms": 200})
            self._consumer.assign([TopicPartition(self.name, partition, 0) for partition in ends])

        def caught_up():
            self._take_fetched()
            return all(self._read_up_to.get(partition, 0) >= end for partition, end in ends.items())

        wait_until(caught_up, f"the end of {self.name}")
        return list(self._messages)

    def wait(self, count=1, where=lambda message: True, timeout_s=TIMEOUT_S):
        """All messages that satisfy `where`, once there are at least `count`."""
        __tracebackhide__ = True

        def matching():
            return [message for message in self.messages() if where(message)]

        wait_until(lambda: len(matching()) >= count, lambda: f"{count} on {self.name}: {len(matching())}", timeout_s)
        return matching()

    def discard(self):
        """Deletes what the topic holds, so that a consumer that starts later never sees it."""
        self.messages()
        ends = [TopicPartition(self.name, partition, end) for partition, end in self.end_offsets().items()]
        for deletion in self._kafka.admin.delete_records(ends).values():
            deletion.result(TIMEOUT_S)

    def end_offsets(self):
        return self._kafka.end_offsets(self.name)

    def lag(self, group):
        """Messages that `group` has not committed."""
        ends = self.end_offsets()
        with closing(self._kafka.consumer(group)) as consumer:
            committed = consumer.committed([TopicPartition(self.name, number) for number in ends], TIMEOUT_S)
        return sum(max(ends[at.partition] - max(at.offset, 0), 0) for at in committed)

    def close(self):
        if self._consumer is not None:
            self._consumer.close()
            self._consumer = None

    def _take_fetched(self):
        while (record := self._consumer.poll(0)) is not None:
            if not record.error():
                headers = {name: (raw or b"").decode(errors="surrogateescape") for name, raw in record.headers() or ()}
                self._messages.append(
                    Message(record.key(), record.value(), headers, record.partition(), record.offset())
                )
                self._read_up_to[record.partition()] = record.offset() + 1
            elif record.error().code() == KafkaError._PARTITION_EOF:
                # Transaction markers take up offsets without being delivered.
                self._read_up_to[record.partition()] = record.offset()


def _to_bytes(text):
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


class KafkaBroker(Server):
    """For tests that kill, freeze, cut off or secure their broker. A start costs several seconds of CPU."""

    def __init__(self, directory):
        super().__init__(directory)
        self._controller = Port()
        self._properties = {}

    def start(self, properties=None, advertised_port=None, secure_port=None, protocol="SSL"):
        """What is given holds for later starts too.

        properties        the broker's own
        advertised_port   where clients are sent after their first request: a proxy's port
        secure_port       a second listener speaking `protocol` (SSL, SASL_SSL, SASL_PLAINTEXT), and named
                          after it; `address` stays plain, for the test's own client
        """
        listeners = [f"PLAINTEXT://{self.address}", f"CONTROLLER://{self._controller.address}"]
        advertised = [f"PLAINTEXT://127.0.0.1:{advertised_port or self.port}"]
        if secure_port:
            for addresses in listeners, advertised:
                addresses.append(f"{protocol}://127.0.0.1:{secure_port}")
        if secure_port or advertised_port:
            self._properties |= {"listeners": ",".join(listeners), "advertised.listeners": ",".join(advertised)}
        self._properties |= properties or {}

        command = [LAUNCHER, "serve", self.directory, self.port, self._controller.number]
        command += [f"{name}={value}" for name, value in self._properties.items()]
        # The optimising compiler costs more than it returns in a short life.
        env = {**os.environ, "JDK_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"}
        self.process = Process(command, self.directory / "log", env)
        self.process.wait_for(self._listens, "Kafka to listen", timeout_s=120)
        return self

    def join(self, first, node_id):
        """Starts as a further broker in the cluster of `first`."""
        return self.start(
            {
                "process.roles": "broker",
                "node.id": node_id,
                "listeners": f"PLAINTEXT://{self.address}",
                "controller.quorum.voters": f"1@{first._controller.address}",
            }
        )

    def _listens(self):
        # Kafka opens its client port last, when it is ready to serve.
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
