"""Seeded runs of the real scripts against the reference model.

Redis orders its hashes anew at each start, so a seed that failed may need several runs to fail again.
"""

import pytest
from scripts import Scripts
from simulation import Simulation

ACTIONS = 1200


@pytest.mark.parametrize("seed", range(20))
def test_the_scripts_agree_with_the_model(client, seed):
    simulation = Simulation(Scripts(client), seed)
    simulation.run(ACTIONS)
    assert len(simulation.reference.outcomes) > 10


@pytest.mark.long
@pytest.mark.parametrize("seed", range(20, 500))
def test_with_many_more_seeds(client, seed):
    test_the_scripts_agree_with_the_model(client, seed)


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
            client.flushall()
            Simulation(Scripts(client, mutation), seed).run(ACTIONS)
