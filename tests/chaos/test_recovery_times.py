"""Prints how long each recovery takes on default settings. It checks that they happen, and not how fast."""

import statistics
import time

import pytest

from support import HOLD, SOLO, Kafka, statuses, submit_solo, wait_until

ROUNDS = 3
CALLS = 20


class Recoveries:
    """Each public method does one harm to a sound fleet with calls open, and returns the seconds until it is mended."""

    def __init__(self, fleet, broker, redis_proxy, make_proxy):
        self.fleet, self.endpoint, self.broker = fleet, fleet.endpoint, broker
        self.redis, self.redis_proxy, self.make_proxy = fleet.redis, redis_proxy, make_proxy
        self.ids = []

    def _hold_calls(self):
        self.endpoint.behave = lambda call: HOLD
        self.ids = submit_solo(self.fleet, CALLS)
        self.endpoint.wait_for_calls(CALLS, open=True)

    def _until_restarted(self, since):
        wait_until(lambda: all(len(self.endpoint.calls(review=id)) == 2 for id in self.ids), timeout_s=90)
        seconds = max(self.endpoint.calls(review=id)[1].opened_at for id in self.ids) - since
        self._until_completed(since)
        return seconds

    def _until_completed(self, since):
        self.endpoint.release()
        assert {self.fleet.api.wait(id, 90)["status"] for id in self.ids} == {"completed"}
        return time.time() - since

    def _busy_worker_with_a_spare(self):
        self._hold_calls()
        [busy] = self.fleet.workers
        self.fleet.add("worker")
        self.fleet.wait_for_group("worker")
        return busy

    def worker_killed(self):
        self._busy_worker_with_a_spare().kill()
        return self._until_restarted(time.time())

    def calls_handed_back(self):
        busy = self._busy_worker_with_a_spare()
        busy.terminate()
        wait_until(lambda: busy.logs(message="draining"))
        since = time.time()
        busy.terminate()
        seconds = self._until_restarted(since)
        busy.stop()
        return seconds

    def merger_killed(self):
        self._hold_calls()
        self.fleet.add("merger")
        self.fleet.wait_for_group("merger")
        self.fleet.mergers[0].kill()
        return self._until_completed(time.time())

    def _back_after_ten_seconds(self, server):
        self._hold_calls()
        server.kill()
        self.endpoint.release()
        time.sleep(10)
        server.start()
        seconds = self._until_completed(time.time())
        assert all(len(self.endpoint.calls(review=id)) == 1 for id in self.ids)
        return seconds

    def redis_restarted(self):
        return self._back_after_ten_seconds(self.redis)

    def kafka_restarted(self):
        return self._back_after_ten_seconds(self.broker)

    def failover_that_forgot_results(self):
        link = self.make_proxy(self.redis.port)
        replica = self.redis.add_replica(link.port)
        self._hold_calls()
        offset = self.redis.client.info("replication")["master_repl_offset"]
        wait_until(lambda: replica.client.info("replication")["slave_repl_offset"] >= offset)
        link.cut()
        self._until_completed(0)
        self.fleet.wait_until_consumed("results")

        self.redis.kill()
        replica.promote()
        self.redis, self.redis_proxy.target_port = replica, replica.port
        self.redis_proxy.drop_connections()
        return self._until_restarted(time.time())


@pytest.mark.long
@pytest.mark.timeout(600)
@pytest.mark.parametrize("fault", [name for name in vars(Recoveries) if not name.startswith("_")])
def test_recovery_time(make_fleet, broker, redis, make_proxy, capsys, fault):
    fleet = make_fleet(kafka=Kafka(broker.start().address))
    proxy = make_proxy(redis.port)
    fleet.configure(**SOLO, redis={"url": f"redis://{proxy.address}"}).start()
    recoveries = Recoveries(fleet, broker, proxy, make_proxy)
    times = []
    for _ in range(ROUNDS):
        for process in fleet.producers + fleet.workers + fleet.mergers:
            process.wait_ready()
        assert statuses(fleet, submit_solo(fleet)) == {"completed"}
        times.append(getattr(recoveries, fault)())
    with capsys.disabled():
        print(f"\n{fault}: median {statistics.median(times):.1f} s, worst {max(times):.1f} s of {ROUNDS}")
