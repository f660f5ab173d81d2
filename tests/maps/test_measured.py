import dataclasses
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agents import make_agent
from rme_models import load_estimator
from tests.fieldwork.sites import HOMES, degrees, write_log
from tests.helpers import assert_same, bare_env
from uavradio_env import (
    CONTINUOUS_ENV_ID,
    ENV_ID,
    RadioMap,
    draw_samples,
    open_maps,
    pack_maps,
    read_samples,
)
from uavradio_env.maps.gridding import MOST_READINGS, measured_map
from uavradio_env.maps.opening import MEASURED_FILE
from uavradio_env.rendering import colours, panels
from uavradio_env.rollouts import record_episode


@pytest.fixture(scope="module")
def streets():
    """Every fourth row and column is known, and each of those cells has three readings."""
    rng, (rows, cols) = np.random.default_rng(0), np.indices((40, 33))
    readings = (-50 - np.hypot(rows - 8, cols - 20))[..., None] + rng.normal(0, 4, (40, 33, 3))
    readings[(rows % 4 > 0) & (cols % 4 > 0)] = np.nan
    return RadioMap.from_readings(readings, cell_m=5, transmitters=[(8, 20)])


def assert_real(radio_map, cells, values):
    assert (radio_map.readings[tuple(cells.T)] == values[:, None]).any(1).all()


def test_the_shipped_maps_are_small_credited_and_split_by_site():
    assert MEASURED_FILE.stat().st_size < 3e6
    notice = MEASURED_FILE.with_name("NOTICE.md").read_text()
    assert notice.count("Permission is hereby granted") == 2
    splits = {split: list(open_maps("measured", split)) for split in ("train", "val", "test")}
    split_of = {one.name: split for split, maps in splits.items() for one in maps}
    assert len(split_of) == 70
    for name in ("usrp_006", "usrp_017", "lte_001", "lte_002"):
        assert split_of[f"agder-{name}"] == "test"
    assert split_of["powder-law73-nuc1-b210"] == split_of["powder-law73-nuc2-b210"]


def test_a_shipped_map_holds_its_campaigns_readings(shared):
    logged = np.load(shared / "measured" / "agder" / "usrp_043.npz")
    (shipped,) = (one for one in open_maps("measured", "val") if "043" in one.name)
    (west, _), (_, north) = logged["xyz"][:, :2].min(0), logged["xyz"][:, :2].max(0)
    row, col = (north - logged["xyz"][:, 1]) // 1.5, (logged["xyz"][:, 0] - west) // 1.5
    own = logged["db"][(row == 20) & (col == 7)]
    assert shipped.to_dbm(shipped.signal[20, 7]) == pytest.approx(own.mean(), abs=0.1)
    assert_same(shipped.to_dbm(shipped.readings[20, 7, : len(own)]), np.sort(own), 0.1)


def test_a_cells_signal_is_the_mean_of_more_readings_than_it_keeps():
    cells, readings_db = np.array([(0, 1)] * 40 + [(2, 0)]), np.append(np.arange(40.0) - 90, -55)
    found = measured_map((3, 2), cells, readings_db)
    assert found.scored.tolist() == [[False, True], [False, False], [True, False]]
    assert found.to_dbm(found.signal[found.scored]) == pytest.approx([-70.5, -55], abs=1e-3)
    kept = found.to_dbm(found.readings[0, 1]).round(3)
    assert len(set(kept) & set(readings_db)) == MOST_READINGS


@pytest.mark.parametrize(
    ("env_id", "actions", "agent"),
    [
        (ENV_ID, "legs", "lawnmower"),
        (ENV_ID, "legs", "st-tbs-fitted"),
        (ENV_ID, "legs", "coverage"),
        (ENV_ID, "waypoints", "random"),
        (ENV_ID, "waypoints", "oracle"),
        (CONTINUOUS_ENV_ID, "legs", "spiral"),
    ],
)
def test_every_reading_is_one_of_its_cells_own(streets, env_id, actions, agent):
    env = bare_env(streets, env_id, actions=actions, samples=12, range_m=900)
    episode = record_episode(env, make_agent(agent, env, 0), 0)
    assert len(episode.cells) >= 10
    assert_real(streets, episode.cells, episode.values)
    assert (episode.values != streets.signal[tuple(episode.cells.T)]).all()


def test_a_misplaced_reading_is_still_a_real_one(streets):
    env = bare_env(streets, actions="waypoints", position_error_m=10, samples=20)
    episode = record_episode(env, make_agent("random", env, 0), 0)
    assert np.isin(episode.values, streets.readings).all()


@pytest.mark.parametrize("estimator", ["default", "gp"])
@pytest.mark.parametrize("objective", ["map", "outage,threshold_dbm=-65"])
def test_no_unknown_cell_is_scored_or_observed(streets, estimator, objective):
    other = dataclasses.replace(streets, signal=np.where(streets.scored, streets.signal, 1))
    flown = []
    for one in (streets, other):
        env = gym.make(ENV_ID, maps=one, samples=6, estimator=estimator, objective=objective)
        flown.append(record_episode(env, make_agent("spiral", env, 0), 0, observations=True))
    assert_same(flown[0].observations, flown[1].observations)
    assert_same(flown[0].infos, flown[1].infos)
    errors = (flown[0].estimate(load_estimator(estimator)).mean - streets.signal)[streets.scored]
    for key in ("rmse", "rmse_free"):
        assert flown[0].infos[key][-1] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-3)


@pytest.mark.parametrize("sampler", ["random", "st-tbs", "l-tbs", "patterned", "homing", "track"])
def test_samplers_keep_to_known_cells(streets, sampler):
    cells = draw_samples(sampler, streets, 40, seed=0)
    assert_real(streets, cells, read_samples(streets, cells, seed=0))


def test_a_track_keeps_to_the_streets(streets):
    cells = draw_samples("track,interval=1", streets, 40, seed=0)
    assert len(np.unique(cells, axis=0)) == 40
    assert np.mean(np.abs(np.diff(cells, axis=0)).max(1) == 1) > 0.9


def test_a_track_crosses_a_gap_to_the_nearest_known_cells():
    readings = np.full((3, 200, 1), np.nan)
    readings[1, [0, 1, 40, 41, 198, 199]] = -70
    islands = RadioMap.from_readings(readings, dbm_range=(-125, 0))
    for seed in range(8):
        cols = draw_samples("track,interval=1", islands, 6, seed=seed)[:, 1]
        assert sorted(cols) == [0, 1, 40, 41, 198, 199]
        assert list(np.abs(np.diff(cols))[::2]) == [1, 1, 1]
        assert min(cols[2:4]) == (0 if cols[0] in (40, 41) else 40)


def test_an_unknown_cell_gives_no_reading_and_is_drawn_blank(streets):
    with pytest.raises(ValueError, match=r"no reading at \[1, 1\]"):
        read_samples(streets, [(0, 0), (1, 1)])
    (picture,) = panels.signal_panel(streets, streets.signal, "").picture
    assert ((picture == colours.UNKNOWN).all(2) == ~streets.scored).all()


def test_measured_and_whole_maps_share_a_file_and_a_batch(streets, small_maps, tmp_path):
    pack_maps([small_maps[0], streets, open_maps("campaign")[0]], tmp_path / "mixed.h5")
    maps = open_maps(tmp_path / "mixed.h5")
    assert maps[0].readings is None
    assert np.array_equal(maps[1].readings, streets.readings, equal_nan=True)
    envs = gym.make_vec(ENV_ID, 3, maps=list(maps), estimator=None, actions="waypoints")
    envs.reset(seed=0, options={"map": [0, 1, 2]})
    for _ in range(5):
        envs.step(envs.action_space.sample())
    whole, *others = (envs.unwrapped.core.survey(env) for env in range(3))
    assert_same(whole.values, maps[0].signal[tuple(whole.cells.T)])
    for radio_map, survey in zip(maps[1:], others, strict=True):
        assert_real(radio_map, survey.cells, survey.values)


def test_a_network_that_would_learn_the_blanks_is_refused(uavradio):
    said = uavradio("train-rme --maps measured --network general-net --steps 1", status=1)
    assert "known only in some cells" in said


def test_own_logs_become_maps_that_are_split_by_site(uavradio):
    rng, home = np.random.default_rng(0), HOMES["south-east"]
    points = rng.uniform(0, 200, (3000, 2)) * (1, 0.5)
    signal = (-40 - 20 * np.log10(10 + np.hypot(*(points - (150, 20)).T))).round()
    for name, east in (("a", 0), ("again", 50), ("far", 5000), ("few", 9000)):
        rows = slice(40 if name == "few" else None)
        write_log(Path(f"{name}.csv"), home, points[rows] + (east, 0), signal[rows])
    said = uavradio("grid a.csv again.csv far.csv few.csv --cell-m 5")
    assert "fewer than 100 cells: few" in said
    first, again, far = open_maps("measured.h5")
    assert first.layout == again.layout != far.layout
    assert np.isin(first.to_dbm(first.readings[first.scored][:, 0]).round(3), signal).all()

    longitude, latitude = degrees(home, [(150, 20)])[0]
    uavradio(f"grid a.csv --cell-m 5 --out told.h5 --mast {latitude} {longitude}")
    (told,) = open_maps("told.h5")
    assert np.abs(np.argwhere(told.signal == told.signal.max()) - told.transmitters).max() <= 1
    said = uavradio("compare --maps told.h5 --estimators gp --flights 1 --transmitters-known")
    assert "measured (your own logs)" in said
