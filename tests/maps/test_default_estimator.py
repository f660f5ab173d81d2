import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from agents import make_agent
from agents.registry import needs_of
from rme_models import load_estimator
from rme_models.default import default_estimator, fits_urban_net
from tests.helpers import STORED, bare_env
from uavradio_env import RadioMap, draw_samples, open_maps, pack_maps, read_samples
from uavradio_env.rollouts import Rollouts, record_episode, write_rollouts
from uavradio_env.simulation.urban import MOST_FOR_URBAN


def test_filter_net_needs_its_cells_and_scale(urban_maps, tmp_path):
    city = urban_maps[0]
    dbm = city.to_dbm(city.signal)
    np.savez(tmp_path / "dbm.npz", rss_dbm=dbm, blocked=city.blocked, family="urban")
    fitting = [
        city,
        RadioMap.from_dbm(dbm, city.blocked, np.float32(city.dbm_range), family="urban"),
        RadioMap.from_dbm(dbm - 23, city.blocked, (-147, -47.84), family="urban"),
    ]
    others = [
        open_maps(tmp_path / "dbm.npz")[0],
        dataclasses.replace(city, cell_m=4),
        dataclasses.replace(city, family="custom"),
    ]
    half = RadioMap(city.signal[:128], city.blocked[:128], family="urban")
    assert set(map(default_estimator, [*fitting, half])) == {"filter-net"}
    assert all(map(fits_urban_net, fitting))
    assert not any(map(fits_urban_net, [*others, half]))
    assert set(map(default_estimator, others)) == {"family-net"}


@pytest.mark.parametrize(
    "options", ["transmitters=2", "shadowing_db=8", "power_std_db=20", "model_error=4", "size=1100"]
)
def test_filter_net_needs_one_transmitter_that_follows_its_model(options):
    truth = open_maps(f"urban,{options}", "test")[0]
    assert default_estimator(truth) == default_estimator(truth.site) == "family-net"


def test_the_defaults_band_holds_on_the_hardest_maps_that_are_still_urban():
    maps = open_maps(
        "urban,placement=anywhere", "val", layouts=8, maps_per_layout=4, **MOST_FOR_URBAN
    )
    estimator, held = load_estimator("default"), {"st-tbs": [], "homing": [], "random": []}
    for seed, truth in enumerate(maps):
        assert default_estimator(truth) == "filter-net"
        for sampler, shares in held.items():
            cells = draw_samples(sampler, truth, 50, seed)
            found = estimator.estimate(truth.site, cells, read_samples(truth, cells))
            is_inside = np.abs(found.mean - truth.signal) <= 1.645 * found.std
            shares.append(is_inside[~truth.blocked].mean())
    assert min(map(np.mean, held.values())) >= 0.8


@pytest.mark.parametrize("option", MOST_FOR_URBAN)
def test_maps_just_beyond_those_limits_get_family_net(option):
    truth = open_maps("urban", size=64, **{option: MOST_FOR_URBAN[option] + 0.1})[0]
    assert default_estimator(truth) == "family-net"


@pytest.mark.parametrize("simulation", ["DPM", "IRT2", "IRT4", "carsDPM"])
def test_filter_net_needs_its_propagation_model(simulation, tmp_path):
    for name in (f"gain/{simulation}/0_0.png", "png/buildings_complete/0.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.new("L", (256, 256), 100).save(tmp_path / name)
    maps = open_maps(tmp_path)
    as_first_packed = open_maps([dataclasses.replace(maps[0], family="urban")])
    as_first_packed.description = maps.description
    pack_maps(as_first_packed, tmp_path / "maps.h5")
    for source in (maps, open_maps(tmp_path / "maps.h5")):
        expected = "filter-net" if simulation == "DPM" else "family-net"
        assert default_estimator(source[0]) == expected
        assert source[0].site.offset_walls


def test_a_rollout_keeps_the_estimator_that_default_stood_for(small_maps, uavradio):
    env = bare_env(small_maps, samples=3, estimator="urban-net")
    flown = record_episode(env, make_agent("random", env, 0), 0)
    settings = flown.settings | {"estimator": "default"}
    write_rollouts([dataclasses.replace(flown, settings=settings)], "old.h5")
    (episode,) = Rollouts("old.h5")
    _, *steps = episode.replay(episode.make_env())
    assert [step[1] for step in steps] == flown.rewards.tolist()
    assert f"cells {flown.infos['rmse'][-1]:.4f}" in uavradio("fly --rollout old.h5 --save f.png")


def test_a_policy_keeps_the_estimator_that_default_stood_for(policy_folder, uavradio):
    shutil.copytree(policy_folder, "ppo")
    config = json.loads(Path("ppo/config.json").read_text()) | {"weights": ["urban-net@51e2eff7"]}
    Path("ppo/config.json").write_text(json.dumps(config))
    assert needs_of(Path("ppo"))["estimator"] == "default"
    Path("ppo/config.json").write_text(json.dumps(config | {"format_version": 1}))
    assert needs_of(Path("ppo"))["estimator"] == "urban-net"
    assert needs_of("ppo")["estimator"] == "default"  # it learnt on simulated cities

    uavradio(config["command"].removeprefix("uavradio"), "--out", "ppo", "--steps", 96)
    resumed = json.loads(Path("ppo/config.json").read_text())
    assert (resumed["steps_done"], resumed["weights"]) == (96, config["weights"])


def test_a_version_2_policy_means_todays_default():
    assert needs_of(STORED.with_name("v2") / "policy")["estimator"] == "default"
