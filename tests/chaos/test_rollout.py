"""A rollout from an earlier release, whose program REVIEWFLEET_PREVIOUS names, with both at work for a while."""

import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import HOLD, SOLO, findings, program, statuses, submit_solo, wait_until

PREVIOUS = os.environ.get("REVIEWFLEET_PREVIOUS")

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not PREVIOUS, reason="REVIEWFLEET_PREVIOUS does not name a build of an earlier release"),
]


HAS_EARLIER_FORMAT = PREVIOUS and re.search(r" 0\.[12]\.", subprocess.check_output([PREVIOUS, "--version"], text=True))


@contextmanager
def previous_release():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "BINARY", Path(PREVIOUS))
        yield


def start_previous(fleet, **settings):
    """Its producer, worker and merger."""
    with previous_release():
        fleet.configure(**SOLO, worker={"grace": "20s"}, **settings).start()
    return *fleet.producers, *fleet.workers, *fleet.mergers


@pytest.mark.skipif(bool(HAS_EARLIER_FORMAT), reason="the earlier release cannot read what this one stores")
@pytest.mark.parametrize("old_role", ["producer", "worker", "merger"])
def test_one_role_of_the_earlier_release_works_with_the_others_of_this(fleet, endpoint, old_role):
    endpoint.behave = lambda call: findings({"message": f"From {call.agent}.", "quote": call.agent})
    fleet.configure(plans={"pair": {"agents": {name: {"prompt": "Read it."} for name in ("first", "second")}}})
    fleet.start(**{f"{old_role}s": 0})
    with previous_release():
        fleet.add(old_role)
    for _ in range(20):
        report = fleet.api.review("first, second", plan="pair")
        assert [finding["agents"] for finding in report["findings"]] == [["first"], ["second"]]
    assert len(endpoint.calls()) == 40
    assert fleet.topic("dead").messages() == []


@pytest.mark.skipif(not HAS_EARLIER_FORMAT, reason="the earlier release stores what this one does")
def test_a_rollout_loses_nothing_and_repeats_only_the_calls_of_a_worker_that_dies(fleet, endpoint):
    endpoint.behave = lambda call: HOLD
    old_producer, old_worker, old_merger = start_previous(fleet)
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


def test_a_permit_that_an_old_worker_frees_goes_to_a_new_review(fleet, endpoint):
    endpoint.behave = lambda call: HOLD
    old_producer, old_worker, old_merger = start_previous(fleet, endpoints={"main": {"max_in_flight": 1}})
    ids = submit_solo(fleet)
    endpoint.wait_for_calls(1)

    for role, old in [("producer", old_producer), ("merger", old_merger)]:
        old.stop()
        fleet.add(role)
    fleet.add("worker")
    old_worker.terminate()
    ids += submit_solo(fleet, 3)  # held at the gate
    endpoint.release()
    assert statuses(fleet, ids) == {"completed"}
    assert len(endpoint.calls()) == 4
