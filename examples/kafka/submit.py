"""Publishes a text file as a job: submit.py BROKERS TOPIC TENANT ID FILE"""

import json
import sys
from pathlib import Path

from confluent_kafka import KafkaError, KafkaException, Message, Producer


def check_delivery(error: KafkaError | None, _: Message) -> None:
    if error:
        raise KafkaException(error)


brokers, topic, tenant, review_id, path = sys.argv[1:]
job = {"id": review_id, "text": Path(path).read_text(encoding="utf-8")}

producer = Producer({"bootstrap.servers": brokers, "message.timeout.ms": 30_000})
producer.produce(topic, json.dumps(job, ensure_ascii=False), headers={"tenant": tenant}, on_delivery=check_delivery)
producer.flush()
