"""Seeded outputs stay as they were recorded. outputs.py says how to record them again."""

import json

import numpy as np
import pytest

from agents.evaluation import fly_trials
from agents.suite.anchors import ORACLE, shipped_anchors
from agents.suite.flights import EPISODES, SEED, Suite
from agents.trials import fixed_trials
from tests.pinned.outputs import CASES, RECORDED
from uavradio_env.presets import PRESETS

OUTPUTS = json.loads(RECORDED.read_text())
# Processors round differently. A reward is 100 times a difference of errors.
TOLERANCES = {"rewards": 0.02, "transmitter": 0.05}
TOLERANCE = 2e-4


def test_every_case_is_recorded():
    assert list(OUTPUTS) == list(CASES)


@pytest.mark.parametrize("name", CASES)
def test_an_output_has_not_moved(name):
    found = CASES[name]()
    assert found.keys() == OUTPUTS[name].keys()
    for key, recorded in OUTPUTS[name].items():
        tolerance = TOLERANCES.get(key, TOLERANCE)
        np.testing.assert_allclose(found[key], recorded, rtol=0, atol=tolerance, err_msg=key)


@pytest.mark.parametrize("name", PRESETS)
def test_the_first_two_episodes_of_the_anchors_repeat(name):
    """If this fails, measure them again by the command that anchors.json holds."""
    task = Suite().task(name)
    anchors = shipped_anchors(Suite().conditions(name, task.estimator))
    arguments = task.test_arguments(scored=True)
    trials = fixed_trials(len(arguments["maps"]), EPISODES, SEED)[:2]
    recorded = {anchors.blind: anchors.blind_errors[:2], ORACLE: anchors.oracle_errors[:2]}
    flown = fly_trials({agent: agent for agent in recorded}, trials, arguments)
    outcomes = [outcome for episode in flown for outcome in episode]
    for agent, errors in recorded.items():
        found = [outcome.error for outcome in outcomes if outcome.agent == agent]
        np.testing.assert_allclose(found, errors, rtol=0, atol=TOLERANCE, err_msg=agent)
