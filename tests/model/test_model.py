"""Seeded runs of the real scripts against the reference model.

Redis orders its hashes anew at each start, so a seed that failed may need several runs to fail again.
"""

import pytest
from scripts import LIKE_AGENTS, MIXED_AGENTS, Scripts
from simulation import Simulation

ACTIONS = 1200
# The agents, and the limits of their endpoint and of a tenant. Only calls to one endpoint, with room, form a cohort.
FLEETS = {
    "crowded": (MIXED_AGENTS, 4, 3),
    "one endpoint": ([agent | {"lane": "main"} for agent in MIXED_AGENTS], 12, 6),
    "one stage": (LIKE_AGENTS, 12, 6),
}


def simulate(client, seed, fleet, mutation=None):
    client.flushall()
    simulation = Simulation(Scripts(client, mutation), seed, *FLEETS[fleet])
    simulation.run(ACTIONS)
    return simulation


@pytest.mark.parametrize("fleet", FLEETS)
@pytest.mark.parametrize("seed", range(20))
def test_the_scripts_agree_with_the_model(client, seed, fleet):
    assert len(simulate(client, seed, fleet).reference.outcomes) > 10


def test_the_model_sees_cohorts_in_every_state(client):
    seen = {state for seed in range(20) for state in simulate(client, seed, "one stage").cohorts}
    assert seen == {"due", "queued", "running", "done"}


@pytest.mark.long
@pytest.mark.parametrize("fleet", FLEETS)
@pytest.mark.parametrize("seed", range(20, 500))
def test_with_many_more_seeds(client, seed, fleet):
    test_the_scripts_agree_with_the_model(client, seed, fleet)


BREAKAGES = {
    "flag": (
        (
            "function runs.finish(review, status, cause)\n    if review.finished then",
            "function runs.finish(review, status, cause)\n    if false then",
        ),
        "a run ends twice",
    ),
    "claim": (("(step.state ~= 'due' and step.state ~= 'queued')", "not steps.is_open(step)"), "a call is paid twice"),
    "sweep": (("outbox.add_call(review, step, REPUBLISH_WAIT_MS)", "return nil"), "a run never ends"),
}


@pytest.mark.parametrize("name", BREAKAGES)
def test_the_model_catches_a_broken_script(client, name):
    mutation, complaint = BREAKAGES[name]
    with pytest.raises(AssertionError, match=complaint):
        for seed in range(20):
            simulate(client, seed, "crowded", mutation)
