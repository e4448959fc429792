"""A rollout from the last release, with both at work for a while. REVIEWFLEET_PREVIOUS names that release's program."""

import os
from pathlib import Path

import pytest

from support import HOLD, SOLO, program, statuses, submit_solo, wait_until

PREVIOUS = os.environ.get("REVIEWFLEET_PREVIOUS")


@pytest.mark.long
@pytest.mark.skipif(not PREVIOUS, reason="REVIEWFLEET_PREVIOUS does not name a build of the last release")
def test_a_rollout_loses_nothing_and_repeats_only_the_calls_of_a_worker_that_dies(fleet, endpoint, monkeypatch):
    endpoint.behave = lambda call: HOLD
    with monkeypatch.context() as patch:
        patch.setattr(program, "BINARY", Path(PREVIOUS))
        fleet.configure(**SOLO, worker={"grace": "20s"}).start()
    [old_producer], [old_worker], [old_merger] = fleet.producers, fleet.workers, fleet.mergers
    old_ids = submit_solo(fleet, 8)
    endpoint.wait_for_calls(8)

    old_producer.stop()
    fleet.add("producer")
    assert {fleet.api.get(review_id)["status"] for review_id in old_ids[:4]} == {"running"}
    new_ids = submit_solo(fleet, 8)  # the old worker reads these, and cannot claim them
    doomed = fleet.add("worker")
    old_worker.terminate()
    endpoint.wait_for_calls(16)
    assert all(call.open for call in endpoint.calls())

    # Only the old merger runs while this lease runs out.
    doomed.signal(9)
    fleet.add("worker")
    for review_id in old_ids:
        endpoint.calls(review=review_id)[0].release()
    [workers] = fleet.redis.keys("*:workers")
    wait_until(lambda: fleet.redis.client.zcount(workers, 0, fleet.redis.client.time()[0] * 1000 - 2000))
    fleet.add("merger")
    old_merger.stop()

    endpoint.wait_for_calls(24)
    endpoint.release()
    assert statuses(fleet, old_ids + new_ids) == {"completed"}
    assert [len(endpoint.calls(review=review_id)) for review_id in old_ids + new_ids] == [1] * 8 + [2] * 8
    old_worker.stop()
    wait_until(lambda: not fleet.redis.keys("*:holdings:*"))
    assert fleet.topic("dead").messages() == []
