"""What earlier formats need beyond the recordings of a fleet at rest.

under-way-1.json is a Redis as format 1's script left it. Worker "w" holds the call of "running". "late" has failed,
and its second agent answered afterwards. "deleted" is erased, and its end has yet to be announced.
"""

import base64
import json
import math

import pytest
from scripts import LEASE_MS, Scripts, announced, claim, pack, release, unpack

from support import ROOT

# What each format calls these, in the fleet's record.
LAST_SWEEP = {1: "swept_at", 2: "last_sweep"}
PAUSE_END = {1: "paused_until", 2: "resumes_at"}


@pytest.fixture
def store(client):
    for key, dump in json.loads((ROOT / "tests/fixtures/under-way-1.json").read_text()).items():
        client.restore(key, 0, base64.b64decode(dump))
    store = Scripts(client)
    store.advance(1000)
    return store


def test_a_holding_is_released(store):
    assert store.lane()["running"] == 1
    store.run(release("w", 1, "handed_back"))
    assert (store.lane()["running"], [ref.review for ref in store.calls]) == (0, ["running"])


def test_a_holding_is_revoked_and_an_end_is_announced_from_its_copy(store):
    store.sweep(LEASE_MS + 1000)
    assert store.run(claim(store.take_calls()[0], "v", 1))
    assert [(end["id"], end["status"], end["steps"]["1.1"]["state"]) for end in store.ends] == [
        ("deleted", "cancelled", "aborted")
    ]
    store.batch([["cancel", "t", None, "running"], release("v", 1)])
    store.batch([announced(end) for end in store.ends])
    assert store.leftovers() == []


def test_a_late_result_and_a_history_are_kept(store):
    history = store.run(["get", "t", None, "late", True])["review"]["timeline"][0]["history"]
    assert [(moment["state"], moment.get("code")) for moment in history] == [
        ("waiting", None),
        ("running", None),
        ("failed", "broken"),
    ]
    assert history[2]["at"] - history[0]["at"] == 5

    steps = store.run(store.retrial("t", "late"))["review"]["steps"]
    assert (steps["2.1"]["state"], steps["2.1"]["usage"][:2]) == ("done", [10, 1])
    assert store.client.hget("p:results:1:t:late", "2.1") == b"paid for"


@pytest.fixture(params=[1, 2], ids="format {}".format)
def earlier(request, client):
    """The number of a format, whose fleet's record is then all that Redis has."""
    recording = json.loads((ROOT / f"tests/fixtures/format-{request.param}-1.json").read_text())
    client.restore("p:fleet", 0, base64.b64decode(recording["keys"][f"{recording['prefix']}:fleet"]))
    return request.param


def test_the_sweep_and_the_gate_of_an_earlier_format_are_shut_out(earlier, client):
    store = Scripts(client).configure()
    fleet = unpack(client.get("p:fleet"))
    assert fleet["format"] == 1, "its workers must go on beating"
    assert isinstance(fleet[LAST_SWEEP[earlier]], str), "its sweep must fail to subtract this"
    for name in "main", "other":  # which is new
        assert fleet["lanes"][name][PAUSE_END[earlier]] == math.inf, "its gate must take no step out of line"
    store.create("t", "new")
    assert store.run(claim(store.take_calls()[0], "v", 1))


def test_a_review_whose_extraction_is_claimed_is_closed_to_format_2(client):
    store = Scripts(client).configure()
    store.create("t", "r", fits_one_call=False)
    store.batch([claim(store.calls.pop(), "old", 1), release("old", 1, "handed_back")])
    key = "p:review:1:t:r"
    client.hset(key, "head", pack([2, *unpack(client.hget(key, "head"))[1:]]))
    assert store.run(claim(store.calls.pop(), "new", 1))
    assert store.get("t", "r")["version"] == 3


def test_a_pause_is_kept(earlier, client):
    store = Scripts(client)
    fleet = unpack(client.get("p:fleet"))
    fleet["lanes"]["main"][PAUSE_END[earlier]] = store.now_ms + 1000
    client.set("p:fleet", pack(fleet))
    store.configure().create("t", "new")
    assert store.calls == []
    store.sweep(1000)
    assert [ref.review for ref in store.calls] == ["new"]
    assert store.run(claim(store.take_calls()[0], "v", 1))


def test_a_look_at_the_backlog_leaves_an_earlier_fleet_at_work(earlier, client):
    before = client.get("p:fleet")
    assert Scripts(client).lane()["queued"] > 0
    assert client.get("p:fleet") == before


def test_a_fleet_of_a_later_format_is_refused_by_name(client):
    store = Scripts(client)
    client.set("p:fleet", pack({"format": 3}))
    assert store.batch([["heartbeat", "w", 1]], may_fail=True) == [None]
    assert "has format 3" in store.errors[0]
    assert not client.exists("p:slots")
