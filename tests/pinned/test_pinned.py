"""Seeded outputs stay as they were recorded. outputs.py says how to record them again."""

import json

import numpy as np
import pytest

from agents.evaluation import fly_trials
from agents.suite.flights import Suite
from agents.suite.results import REFERENCES, shipped_references
from agents.suite.tasks import SEED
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


@pytest.mark.parametrize("row", REFERENCES, ids=["blind", "oracle"])
@pytest.mark.parametrize("name", PRESETS)
def test_the_first_two_episodes_of_the_anchors_repeat(name, row):
    """If this fails, measure them again as CONTRIBUTING.md says."""
    task = Suite().task(name)
    reference = shipped_references(Suite().conditions(name)).reference(row)
    agent = reference.agent
    skip_a_search_that_rounds_otherwise(agent)
    arguments = task.test_arguments(scored=True)
    trials = fixed_trials(len(arguments["maps"]), 2, SEED)
    found = [one for (one,) in fly_trials({agent: agent}, trials, arguments)]
    unit = found[0].error_in_unit / found[0].error if found[0].error else 1
    recorded = np.divide(reference.errors[:2], unit)  # to five digits
    np.testing.assert_allclose([one.error for one in found], recorded, rtol=5e-5, atol=TOLERANCE)
