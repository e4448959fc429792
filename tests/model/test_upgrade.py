"""What format 1 stored only in passing, which the recording of a fleet at rest does not have.

under-way-1.json is a Redis as that format's script left it. Worker "w" holds the call of "running". "late" has failed,
and its second agent answered afterwards. "deleted" is erased, and its end has yet to be announced.
"""

import base64
import json
import math

import pytest
from scripts import LEASE_MS, Scripts, announced, claim, pack, release, unpack

from support import ROOT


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


def test_the_sweep_and_the_gate_of_format_1_are_shut_out(store, client):
    store.configure()
    fleet = unpack(client.get("p:fleet"))
    assert fleet["format"] == 1, "its workers must go on beating"
    assert isinstance(fleet["swept_at"], str), "its sweep must fail to subtract this"
    assert fleet["lanes"]["main"]["paused_until"] == math.inf, "its gate must take no step out of line"
    store.create("t", "new")
    assert store.run(claim(store.take_calls()[0], "v", 1))


def test_a_pause_is_kept(store, client):
    fleet = unpack(client.get("p:fleet"))
    fleet["lanes"]["main"]["paused_until"] = store.now_ms + 1000
    client.set("p:fleet", pack(fleet))
    store.create("t", "new")
    assert store.calls == []
    store.sweep(1000)
    assert [ref.review for ref in store.calls] == ["new"]


def test_a_look_at_the_backlog_leaves_a_fleet_of_format_1_at_work(store, client):
    before = client.get("p:fleet")
    assert store.lane()["running"] == 1
    assert client.get("p:fleet") == before


def test_a_fleet_of_a_later_format_is_refused_by_name(store, client):
    client.set("p:fleet", pack({"format": 3}))
    assert store.batch([["heartbeat", "w", 1]], may_fail=True) == [None]
    assert "has format 3" in store.errors[0]
