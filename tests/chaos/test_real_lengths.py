"""Calls as long as real ones, on default settings. It takes about eleven minutes."""

import asyncio
import random

import pytest


@pytest.mark.long
@pytest.mark.timeout(1200)
def test_a_rolling_restart_under_calls_of_120_to_600_seconds(fleet, endpoint):
    lengths = random.Random(1)

    async def answer_slowly(call):
        await asyncio.sleep(600 if call.agent == "rule" else lengths.uniform(120, 600))

    endpoint.behave = answer_slowly
    fleet.start(producers=2, workers=3, mergers=2)
    ids = []
    for old in list(fleet.processes):
        api = fleet.api_of(fleet.producers[-1])
        ids += [api.submit()["id"] for _ in range(8)]
        endpoint.wait_for_calls(4 * len(ids))
        if old.role == "producer":
            old.stop()
        fleet.add(old.role)
        if not old.terminated:
            old.terminate()

    assert {fleet.api.wait(review_id, timeout_s=700)["status"] for review_id in ids} == {"completed"}
    assert len(endpoint.calls()) == 4 * len(ids)
    assert not any(call.closed_at for call in endpoint.calls())
    print(f"{len(ids)} reviews, {len(endpoint.calls())} calls, none repeated")
