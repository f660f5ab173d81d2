import numpy as np
import pytest

from agents.evaluation import fly_trials
from agents.trials import fixed_trials
from uavradio_env import open_maps
from uavradio_env.presets import PRESETS


@pytest.mark.parametrize(("name", "episodes"), [("ppo", 8), ("planner", 3)])
def test_it_lowers_the_error_of_st_tbs_from_the_same_starts(name, episodes):
    """The ratio is 0.5 to 0.55, and random actions give 1. Rounding may change a whole flight."""
    arguments = {"maps": list(open_maps("urban", "test")[:8]), "estimator": "urban-net"}
    agents, trials = {name: name, "st-tbs": "st-tbs"}, fixed_trials(8, episodes, 0)
    pairs = list(fly_trials(agents, trials, arguments, ranges_m=[500]))
    ours, theirs = np.array([[outcome.rmse for outcome in pair] for pair in pairs]).T
    assert np.linalg.norm(ours) < 0.75 * np.linalg.norm(theirs)


@pytest.mark.parametrize(
    ("task", "rival", "share"),
    [("sparse", "lawnmower", 0.93), ("outage", "lawnmower", 0.85), ("3d", "st-tbs-fitted", 0.87)],
)
def test_the_tasks_own_policy_beats_a_baseline(task, rival, share):
    """The ratios are 0.80, 0.64 and 0.72."""
    maps = open_maps(PRESETS[task].settings["maps"], "test", layouts=2, maps_per_layout=8)
    trials = fixed_trials(len(maps), 6 if task == "3d" else 16, 0)
    pairs = fly_trials(
        {name: name for name in ("ppo", rival)}, trials, {"task": task, "maps": maps}
    )
    ours, theirs = np.mean([[outcome.error for outcome in pair] for pair in pairs], 0)
    assert ours < share * theirs
