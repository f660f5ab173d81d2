"""Seeded outputs stay as they were recorded. outputs.py says how to record them again."""

import json

import numpy as np
import pytest

from agents.evaluation import fly_trials
from agents.suite.anchors import ORACLE, shipped_anchors
from agents.suite.flights import EPISODES, SEED, Suite
from agents.trials import fixed_trials
from tests.pinned.outputs import CASES, RECORDED, rounding
from uavradio_env.presets import PRESETS

OUTPUTS = json.loads(RECORDED.read_text())
# Processors round differently. A reward is 100 times a difference of errors.
TOLERANCES = {"rewards": 0.02, "transmitter": 0.05}
TOLERANCE = 2e-4
# The last bit of a sum can send a search another way, or make `accurate` draw another transmitter.
ROUNDS_AS_RECORDED = OUTPUTS.pop("rounding") == rounding()
SEARCHES = ("coverage", "planner", "oracle")
OTHER_DRAWS = {"mean": 0.04, "std": 0.04, "transmitter": 8}


def skip_a_search_that_rounds_otherwise(name):
    if not ROUNDS_AS_RECORDED and any(search in name for search in SEARCHES):
        pytest.skip("a search repeats only on a processor that rounds as the recording one did")


def test_every_case_is_recorded():
    assert OUTPUTS.keys() == CASES.keys()


@pytest.mark.parametrize("name", CASES)
def test_an_output_has_not_moved(name):
    skip_a_search_that_rounds_otherwise(name)
    found = CASES[name]()
    tolerances = OTHER_DRAWS if "accurate" in name and not ROUNDS_AS_RECORDED else TOLERANCES
    assert found.keys() == OUTPUTS[name].keys()
    for key, recorded in OUTPUTS[name].items():
        tolerance = tolerances.get(key, TOLERANCE)
        np.testing.assert_allclose(found[key], recorded, rtol=0, atol=tolerance, err_msg=key)


@pytest.mark.parametrize("is_blind", [True, False], ids=["blind", "oracle"])
@pytest.mark.parametrize("name", PRESETS)
def test_the_first_two_episodes_of_the_anchors_repeat(name, is_blind):
    """If this fails, measure them again by the command that anchors.json holds."""
    task = Suite().task(name)
    anchors = shipped_anchors(Suite().conditions(name, task.estimator))
    agent = anchors.blind if is_blind else ORACLE
    skip_a_search_that_rounds_otherwise(agent)
    arguments = task.test_arguments(scored=True)
    trials = fixed_trials(len(arguments["maps"]), EPISODES, SEED)[:2]
    found = [outcome.error for (outcome,) in fly_trials({agent: agent}, trials, arguments)]
    recorded = anchors.blind_errors if is_blind else anchors.oracle_errors
    np.testing.assert_allclose(found, recorded[:2], rtol=0, atol=TOLERANCE)
