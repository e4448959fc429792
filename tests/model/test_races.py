"""Each race that the scripts must settle, played in the order that would do harm."""

import pytest
from scripts import (
    DAY_MS,
    LEASE_MS,
    MIXED_AGENTS,
    Scripts,
    announced,
    apply,
    claim,
    claim_together,
    finish,
    finish_offer,
    offer,
    pack,
    published,
    release,
    unpack,
)

LOST_LEASE_MS = LEASE_MS + 1000


def started(store, tenant="t", review_id="r", worker="w", serial=1):
    """A review of one call, which is running."""
    store.create(tenant, review_id)
    [ref] = store.take_calls()
    assert store.run(claim(ref, worker, serial))
    return ref


def test_a_repeated_claim_gets_the_same_grant_and_another_claim_gets_none(store):
    store.create("t", "r")
    [ref] = store.take_calls()
    first, again, same_worker, other_worker = store.batch(
        [claim(ref, "w", 1), claim(ref, "w", 1), claim(ref, "w", 2), claim(ref, "v", 1)]
    )
    assert first and first == again
    assert not same_worker and not other_worker
    assert store.lane()["running"] == 1


def test_steps_that_are_claimed_together_are_granted_one_by_one(store):
    store.create("t", "r", MIXED_AGENTS)
    rule, extra, dynamic = store.take_calls()
    assert store.run(claim(extra, "v", 1))
    together = claim_together([rule, extra, rule, dynamic], "w", 0)
    first, again = store.batch([together, together])
    assert [grant and grant["agent"] for grant in first] == ["rule", False, False, "dynamic"]
    assert first == again
    assert sorted(store.run(["list_holdings", "w"])) == [0, 3]


def test_a_claim_that_overtakes_published_stays_claimed(store):
    ref = started(store)
    store.run(published(ref))
    store.sweep(40_000, beating=["w"])
    assert store.calls == []
    assert store.get("t", "r")["steps"]["1.1"]["state"] == "running"


def test_published_for_an_old_attempt_does_not_cover_the_new_one(store):
    old = started(store)
    store.batch([release("w", 1, "handed_back"), published(old)])
    [new] = store.take_calls()
    store.sweep(6000)
    assert store.take_calls() == [new]
    assert not store.run(claim(old, "w", 2))


@pytest.mark.parametrize("comeback", ["retry", "resubmit"])
@pytest.mark.parametrize("outcome", ["done", "failed"])
def test_an_old_result_does_not_touch_a_new_run(store, comeback, outcome):
    old = started(store)
    if comeback == "retry":
        store.batch([["cancel", "t", None, "r"], store.retrial("t", "r")])
    else:
        store.batch([["delete", "t", None, "r", store.nonce()], store.creation("t", "r")])
    assert not store.run(apply(old, outcome))
    assert store.get("t", "r")["status"] == "queued"
    assert [end["status"] for end in store.ends] == ["cancelled"]


def test_two_tenants_share_an_id_and_nothing_else(store):
    ours, theirs = started(store, "171"), started(store, "2034250086314766337", serial=2)
    store.run(apply(ours, "failed"))
    assert store.get("2034250086314766337", "r")["status"] == "running"
    assert store.run(["heartbeat", "w", 1])["aborted"] == []
    assert ours.token != theirs.token


@pytest.mark.parametrize("tenant", [None, ""])
def test_no_review_is_read_or_written_without_a_tenant(store, tenant):
    creation = store.creation("t", "r")
    creation[1] = tenant
    assert store.batch([creation, ["get", tenant, None, "r", False]], may_fail=True) == [None, None]
    assert all("no tenant" in error for error in store.errors)


def test_a_deleted_review_keeps_its_permit_until_the_worker_lets_go(store):
    ref = started(store)
    store.run(["delete", "t", None, "r", store.nonce()])
    assert store.lane()["running"] == 1
    assert store.run(["heartbeat", "w", 1])["aborted"] == [ref.token]
    store.batch([apply(ref), release("w", 1), announced(store.ends[0])])
    assert [end["status"] for end in store.ends] == ["cancelled"]
    assert store.leftovers() == []


def test_of_two_attempts_the_first_success_counts_and_only_the_current_failure(store):
    first = started(store)
    store.sweep(LOST_LEASE_MS)
    second = store.take_calls()[-1]
    assert store.run(claim(second, "v", 1))
    assert store.batch([apply(first, "failed"), apply(first, payload="one"), apply(second, payload="two")]) == [
        False,
        True,
        False,
    ]
    assert [merge["findings"] for merge in store.merges] == [{"1.1": "one"}]


def test_a_woken_worker_keeps_its_call_only_if_nobody_else_has_started_it(store):
    kept, taken = started(store, review_id="kept"), started(store, review_id="taken", serial=2)
    store.sweep(LOST_LEASE_MS)
    restarts = {ref.review: ref for ref in store.take_calls()}
    assert store.run(claim(restarts["taken"], "v", 1))
    assert store.batch([claim(kept, "w", 1, "reclaim"), claim(taken, "w", 2, "reclaim")]) == [True, False]
    assert not store.run(claim(restarts["kept"], "v", 2))


def test_of_two_woken_workers_only_the_first_keeps_the_call(store):
    first = started(store)
    store.sweep(LOST_LEASE_MS)
    second = store.take_calls()[-1]
    assert store.run(claim(second, "v", 1))
    store.sweep(LOST_LEASE_MS)
    assert store.batch([claim(first, "w", 1, "reclaim"), claim(second, "v", 1, "reclaim")]) == [True, False]


def test_a_failure_that_was_ignored_before_its_reclaim_does_not_leave_the_step_hanging(store):
    ref = started(store)
    store.sweep(LOST_LEASE_MS)
    store.take_calls()
    assert store.batch([apply(ref, "failed"), claim(ref, "w", 1, "reclaim"), release("w", 1)])[:2] == [False, True]
    store.sweep(11_000)
    assert store.run(claim(store.take_calls()[0], "w", 2))


def test_copies_do_not_pile_up_while_kafka_is_away(store):
    store.create("t", "r")
    store.sweep(100_000)
    assert len(store.calls) == 4  # at once, after 5 s, and then once for each timeout of the writer


def test_published_for_a_lost_message_does_not_undo_a_requeue(store):
    store.create("t", "r")
    [lost] = store.take_calls()
    store.batch([["requeue", "0"], published(lost)])
    store.take_calls()  # the operator's command publishes nothing
    store.sweep()
    assert store.run(claim(store.take_calls()[0], "w", 1))


def test_a_reported_step_is_not_sent_again_while_its_result_may_be_unread(store):
    ref = started(store)
    store.batch([release("w", 1), ["requeue", "0"]])
    store.sweep(60_000, caught_up=False)
    assert store.calls == []
    store.sweep(11_000)
    assert [again.step for again in store.calls] == [ref.step]


def test_a_failover_that_forgot_a_webhooks_claim_sends_it_again_though_no_review_is_pending(store, client):
    store.create("t", "r", has_callback=True)
    store.batch([["sweep", True, True], ["cancel", "t", None, "r"]])
    webhook = store.take_calls()[-1]
    store.batch([published(webhook), announced(store.ends[0])])

    client.set("p:fleet", pack(unpack(client.get("p:fleet")) | {"run_id": "of the old primary"}))
    store.run(["sweep", True, True])
    store.sweep(11_000)
    assert [ref.step for ref in store.calls] == ["webhook"]


def test_published_after_a_failover_does_not_vouch_for_a_message_whose_claim_was_forgotten(store, client):
    store.run(["sweep", True, True])
    store.create("t", "r")
    [consumed] = store.take_calls()

    client.set("p:fleet", pack(unpack(client.get("p:fleet")) | {"run_id": "of the old primary"}))
    store.batch([["sweep", True, True], published(consumed)])
    store.sweep(11_000)
    assert store.run(claim(store.take_calls()[0], "w", 1))


def test_a_stalled_redis_declares_no_worker_dead(store):
    started(store)
    store.sweep(LOST_LEASE_MS, beating=["w"])
    store.advance(60_000)
    store.sweep(LEASE_MS - 1000)
    assert store.calls == []
    store.sweep(2000)
    assert len(store.calls) == 1


def test_a_death_uses_no_attempt_but_restarts_are_bounded(client):
    store = Scripts(client).configure(max_restarts=2)
    store.create("t", "r")
    for number in range(3):
        grant = store.run(claim(store.take_calls()[-1], f"w{number}", 1))
        assert not grant.get("attempts_used")
        store.sweep(LOST_LEASE_MS)
    assert store.get("t", "r")["error"]["code"] == "too_many_restarts"


def test_calls_in_kafka_go_back_to_the_gate_when_their_endpoint_is_put_on_hold(store):
    started(store)
    store.create("other tenant", "r")
    [waiting] = store.take_calls()
    store.run(release("w", 1, trouble={"outage": True, "code": "unauthorized", "message": "about t"}))
    assert not store.run(claim(waiting, "w", 2))
    assert (store.lane()["held"], store.lane()["queued"]) == (1, 0)
    cause = store.get("other tenant", "r")["waiting"]
    assert cause["code"] == "endpoint_on_hold"
    assert "unauthorized" in cause["message"] and "about t" not in cause["message"]


def test_a_full_redis_refuses_only_new_reviews(store, client):
    ref = started(store)
    creation = store.creation("t", "another")
    client.config_set("maxmemory", 1000)
    try:
        store.advance(1000)
        assert store.run(creation)["verdict"] == "fleet_full"
        store.batch([apply(ref, payload="found"), release("w", 1)])
        store.run(finish(store.merges[0]))
        assert store.get("t", "r")["findings"] == "found"
    finally:
        client.config_set("maxmemory", 0)


def test_texts_that_compress_well_leave_room_for_more(store, client):
    megabyte = {"blob_size": 2**20, "blob": "p:blob:1:t:small.lz4"}
    client.set(megabyte["blob"], "text")
    client.config_set("maxmemory", 20 * client.info("memory")["used_memory"])
    try:
        for number in range(100):
            store.advance(250)
            assert store.create("t", str(number), **megabyte)["verdict"] == "ok"
        client.setrange("ballast", client.info("memory")["maxmemory"] // 2, "x")
        store.advance(250)
        assert store.create("t", "past half", **megabyte)["verdict"] == "fleet_full"
    finally:
        client.config_set("maxmemory", 0)


def test_a_key_of_the_wrong_type_fails_its_own_operation_and_leaves_no_half_result(store, client):
    broken, sound = started(store, review_id="broken"), started(store, review_id="sound", serial=2)
    client.set("p:results:1:t:broken", "not a hash")
    assert store.batch([apply(broken, payload="x"), apply(sound, payload="y")], may_fail=True) == [None, True]
    assert store.get("t", "broken")["steps"]["1.1"]["state"] == "running"
    client.delete("p:results:1:t:broken")
    assert store.run(apply(broken, payload="x"))


def test_a_retry_keeps_what_was_paid_for_even_if_it_came_too_late(store):
    store.create("t", "r", MIXED_AGENTS)
    rule, extra, dynamic = store.take_calls()
    store.batch([claim(ref, "w", serial) for serial, ref in enumerate([rule, extra, dynamic])])
    store.batch([apply(extra, payload="in time"), apply(rule, "failed")])
    failed = store.get("t", "r")
    store.run(apply(dynamic, payload=pack(["C1"])))
    assert store.get("t", "r")["steps"] == failed["steps"]
    store.run(store.retrial("t", "r"))
    assert sorted(ref.step[:4] for ref in store.calls) == ["1.1", "3.1."]


def offered(store):
    """A review whose first result is applied, and whose other two a merger has in hand."""
    agents = [{"name": name, "lane": "main", "prompt_bytes": 0} for name in "abc"]
    store.create("t", "r", agents)
    first, *last = [apply(ref, payload=ref.step) for ref in store.take_calls()]
    assert store.run(offer(first)) == 1
    return last, offer(*last)


def contents(client):
    """A dump of a hash has its fields in any order."""
    return {key: (client.hgetall if client.type(key) == b"hash" else client.dump)(key) for key in client.scan_iter()}


def test_the_last_results_count_only_together_with_the_report(store, client):
    _, operation = offered(store)
    before = contents(client)
    merge = store.run(operation)
    assert contents(client) == before
    assert store.batch([finish_offer(operation, merge)] * 2) == [True, False]
    view = store.get("t", "r")
    assert (view["findings"], view["steps"]["3.1"]["usage"]) == ("1.1,2.1,3.1", [10, 1, 0])
    assert (len(store.ends), store.merges) == (1, [])


@pytest.mark.parametrize(
    ("applied", "merged", "counts"), [([], [0, 1], True), ([0], [0, 1], False), ([0], [1], False), ([], [0, 0], False)]
)
def test_a_report_made_without_asking_counts_only_if_it_has_every_result_once(store, applied, merged, counts):
    store.create("t", "r", [{"name": name, "lane": "main", "prompt_bytes": 0} for name in "ab"])
    results = [apply(ref, payload=ref.step) for ref in store.take_calls()]
    store.batch([results[index] for index in applied])
    assert store.run(finish_offer(offer(*(results[index] for index in merged)))) == counts
    assert [end["findings"] for end in store.ends] == ["1.1,2.1"] * counts


def test_a_copy_of_a_result_does_not_pass_for_the_one_that_is_missing(store):
    last, _ = offered(store)
    assert store.run(offer(last[0], last[0])) == 1
    assert store.run(offer(last[0])) == 0
    assert store.get("t", "r")["steps"]["3.1"]["state"] != "done"


@pytest.mark.parametrize("upset", ["cancel", "failed merge"])
def test_last_results_that_make_no_report_are_kept_for_a_retry(store, upset):
    last, operation = offered(store)
    ending = finish_offer(operation, store.run(operation))
    if upset == "cancel":
        store.run(["cancel", "t", None, "r"])
    else:
        ending[4] = {"cause": {"code": "too_large", "message": "no"}}
    assert store.batch([ending, *last])[0] is False
    store.batch([["cancel", "t", None, "r"], store.retrial("t", "r")])
    store.sweep()
    assert store.calls == []
    assert store.merges[-1]["findings"] == {step: step for step in ("1.1", "2.1", "3.1")}


def test_a_message_for_a_lost_review_fails_it_once(store, client):
    ref = started(store)
    client.flushall()
    store.configure()
    store.batch([apply(ref), claim(ref, "v", 1)])
    assert [(end["token"], end["error"]["code"]) for end in store.ends] == [(ref.token, "state_lost")]
    store.sweep(6000)
    assert len(store.ends) == 2, "it is repeated until it is in Kafka"
    store.run(announced(store.ends[0]))
    assert store.leftovers() == []


def test_a_message_for_an_expired_review_is_no_loss(store):
    ref = started(store)
    store.batch([["cancel", "t", None, "r"], release("w", 1)])
    store.run(announced(store.ends.pop()))
    assert store.leftovers() == []
    store.run(apply(ref))
    assert store.ends == []


def test_a_deadline_ends_a_review_that_nobody_runs_and_says_why(store):
    store.create("t", "r")
    store.advance(DAY_MS)
    store.sweep()
    error = store.get("t", "r")["error"]
    assert error["code"] == "deadline_exceeded"
    assert "no worker" in error["message"]


def test_a_failed_review_is_found_at_once_among_many_completed_ones(store):
    store.run(apply(started(store, review_id="failed"), "failed"))
    store.batch([store.creation("t", str(number)) for number in range(1000)])
    store.batch([apply(ref) for ref in store.take_calls()])
    store.batch([finish(merge) for merge in store.merges])
    page = store.run(["list", "t", None, {"status": "failed", "limit": 50, "created_since": 0, "finished_since": 0}])
    assert ([view["id"] for view in page["reviews"]], page.get("cursor")) == (["failed"], None)


def test_ten_thousand_parts_merge_under_the_largest_id(store):
    review_id = str(2**63 - 1)
    creation = store.creation("t", review_id, fits_one_call=False)
    store.run(creation)
    [extract] = store.take_calls()
    extraction = {"text_key": creation[2]["blob"], "text_size": 4, "splits": {"main": [[0, 4, 0, 0]] * 10_000}}
    store.run(apply(extract, payload=pack(extraction)))
    calls = store.take_calls()
    store.batch([apply(ref, payload=ref.step) for ref in reversed(calls)])
    [merge] = store.merges
    assert merge["id"] == review_id
    assert merge["findings"] == {f"1.{n}": f"1.{n}" for n in range(1, 10_001)}
