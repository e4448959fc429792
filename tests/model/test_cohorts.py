"""A cohort saves work and changes nothing else: each story ends the same as with a record for each call."""

import pytest
from scripts import (
    DAY_MS,
    LEASE_MS,
    LIKE_AGENTS,
    Scripts,
    announced,
    apply,
    claim,
    claim_together,
    finish_offer,
    offer,
    pack,
    published,
    release,
    unpack,
)

WITHOUT_COHORTS = ("calls.size < 2 or not calls.lane", "true")
AGENTS = [LIKE_AGENTS[0], {"name": "idle", "lane": "other", "prompt_bytes": 0, "skipped": True}, *LIKE_AGENTS[1:]]
TROUBLE = {"code": "away", "message": "away", "wait_ms": 0}


def results_of(refs):
    """Each with a usage of its own, and last first."""
    results = [apply(ref, payload=ref.step) for ref in reversed(refs)]
    for number, result in enumerate(results):
        result[3]["input_tokens"] += number
    return results


def finish_all(store, refs):
    return store.run(finish_offer(offer(*results_of(refs))))


STAGES = {
    "due": lambda store, refs: None,
    "queued": lambda store, refs: store.run(published(*refs)),
    "running": lambda store, refs: store.run(claim_together(refs, "w", 7)),
    "done": lambda store, refs: (store.run(claim_together(refs, "w", 7)), finish_all(store, refs)),
}

EVENTS = {
    "nothing": lambda store, refs: None,
    "claim of all": lambda store, refs: store.run(claim_together(refs, "w", 7)),
    "claim of all by another": lambda store, refs: store.run(claim_together(refs, "v", 1)),
    "claim out of order": lambda store, refs: store.run(claim_together(refs[::-1], "v", 1)),
    "claim of some": lambda store, refs: store.run(claim_together(refs[1:], "w", 8)),
    "reclaim": lambda store, refs: store.run(claim(refs[1], "w", 8, "reclaim")),
    "one is published": lambda store, refs: store.run(published(refs[1])),
    "all are published": lambda store, refs: store.run(published(*refs)),
    "hand back": lambda store, refs: store.run(release("w", 8, "handed_back")),
    "release with usage": lambda store, refs: store.run(release("w", 9, tokens=5)),
    "unreported": lambda store, refs: (store.run(release("w", 9, "unreported")), store.sweep(11_000, beating=["w"])),
    "one answer": lambda store, refs: store.run(apply(refs[2], payload="x")),
    "one failure": lambda store, refs: store.run(apply(refs[1], "failed")),
    "all answers": finish_all,
    "an answer twice": lambda store, refs: finish_all(store, [refs[0], *refs[:2]]),
    "an answer to no call": lambda store, refs: store.run(apply(type(refs[0])(**vars(refs[0]) | {"step": "2.1"}))),
    "cancel": lambda store, refs: (store.run(["cancel", "t", None, "r"])["verdict"], store.run(["heartbeat", "w", 1])),
    "retry": lambda store, refs: store.batch([["cancel", "t", None, "r"], store.retrial("t", "r")])[1]["verdict"],
    "time passes": lambda store, refs: store.sweep(6000, beating=["w"]),
    "lost lease": lambda store, refs: store.sweep(LEASE_MS + 1000),
    "requeue": lambda store, refs: (store.run(["requeue", "0"]), store.run(release("w", 8)), store.sweep(11_000)),
    "deadline": lambda store, refs: (store.advance(DAY_MS), store.sweep()),
    "hold": lambda store, refs: upset_endpoint(store, refs, outage=True),
    "pause": lambda store, refs: upset_endpoint(store, refs, outage=False),
}


def upset_endpoint(store, refs, outage):
    store.create("t", "other")
    store.batch([claim(store.calls.pop(), "u", 1), release("u", 1, trouble=TROUBLE | {"outage": outage})])
    return store.run(claim_together(refs, "w", 7))


def play(client, stage, event, mutation=None):
    client.flushall()
    store = Scripts(client, mutation).configure(main={"tokens_per_minute": 10**6, "requests_per_minute": 600})
    store.create("t", "r", AGENTS)
    refs = store.take_calls()
    STAGES[stage](store, refs)
    cohort = store.get("t", "r")["cohort"]
    replies = EVENTS[event](store, refs)

    store.run(["get", "t", None, "r", True])  # which splits it
    view = store.run(["get", "t", None, "r", True])["review"]
    fleet = unpack_fleet(client)
    seen = [replies, view, fleet, sorted(store.calls, key=str), [end["status"] for end in store.ends]]
    seen += [sorted(store.run(["list_holdings", worker])) for worker in "wv"]

    store.batch([["cancel", "t", None, review_id] for review_id in ("r", "other")])
    store.batch([announced(end) for end in store.ends])
    assert store.leftovers() == []
    return cohort and cohort["state"], seen


def unpack_fleet(client):
    fleet = unpack(client.get("p:fleet"))
    return fleet["lanes"], fleet["pending"], fleet["bytes"]


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("stage", STAGES)
def test_a_cohort_fares_as_its_calls_would(client, stage, event):
    assert play(client, stage, event) == (stage, play(client, stage, event, WITHOUT_COHORTS)[1])


@pytest.mark.parametrize("whose", ["main", "tenant"])
@pytest.mark.parametrize(
    ("limits", "passed"),
    [
        ({"max_in_flight": 3}, 3),
        ({"max_in_flight": 2}, 2),
        ({"requests_per_minute": 120}, 3),
        ({"requests_per_minute": 119}, 2),
        ({"tokens_per_minute": 60 * 2003}, 3),
        ({"tokens_per_minute": 60 * 2002}, 2),
    ],
)
def test_a_cohort_forms_only_if_each_of_its_calls_would_pass_the_gate(client, whose, limits, passed):
    store = Scripts(client).configure(**{whose: limits})
    view = store.create("t", "r", LIKE_AGENTS)["review"]
    assert (len(store.calls), store.lane()["held"], bool(view["cohort"])) == (passed, 3 - passed, passed == 3)


@pytest.mark.parametrize(("prompts", "passed"), [((300_000, 0, 0), 1), ((0, 300_000, 0), 2), ((0, 0, 300_000), 3)])
def test_the_gate_goes_by_each_call_s_own_estimate(client, prompts, passed):
    store = Scripts(client).configure(main={"tokens_per_minute": 60 * 80_000})
    store.create("t", "r", [agent | {"prompt_bytes": size} for agent, size in zip(LIKE_AGENTS, prompts, strict=True)])
    assert len(store.calls) == passed
    assert unpack_fleet(client)[0]["main"]["queued_tokens"] == 1001 * passed + 100_000 - (passed == 3)


@pytest.mark.parametrize("answer", [{"outcome": "retry"}, {"payload": pack(["C1"])}], ids=["retry", "second stage"])
def test_what_follows_from_one_call_has_its_own_estimate(store, answer):
    store.create("t", "r", [*LIKE_AGENTS[:2], LIKE_AGENTS[2] | {"prompt_bytes": 300_000, "chooses": True}])
    refs = store.take_calls()
    store.batch([claim_together(refs, "w", 1), apply(refs[2], **answer)])
    assert unpack_fleet(store.client)[0]["main"]["queued_tokens"] == 101_001


@pytest.mark.parametrize("stage", ["queued", "running"])
def test_a_cohort_stays_one_while_its_calls_take_their_time(store, stage):
    store.create("t", "r", LIKE_AGENTS)
    STAGES[stage](store, store.take_calls())
    store.sweep(40_000, beating=["w"])
    assert (store.get("t", "r")["cohort"]["state"], store.calls) == (stage, [])


def test_calls_that_the_same_batch_takes_back_are_not_published(store):
    store.batch([store.creation("t", "r", LIKE_AGENTS), ["cancel", "t", None, "r"]])
    assert store.calls == []


def test_a_report_cannot_skip_a_second_stage(store):
    store.create("t", "r", [*LIKE_AGENTS[:2], LIKE_AGENTS[2] | {"chooses": True}])
    refs = store.take_calls()
    assert not finish_all(store, refs)
    assert store.run(offer(*(apply(ref, payload=pack(["C1"])) for ref in refs))) == 3
    assert [ref.step[:4] for ref in store.calls] == ["3.1."]


def test_a_webhook_follows_a_cohort(store):
    store.create("t", "r", LIKE_AGENTS, has_callback=True)
    assert finish_all(store, store.take_calls())
    assert [ref.step for ref in store.calls] == ["webhook"]
    assert [store.ends[0]["steps"][step]["usage"][0] for step in ("1.1", "2.1", "3.1")] == [12, 11, 10]
