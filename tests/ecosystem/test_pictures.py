from itertools import groupby
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from agents.registry import AGENTS
from tests.helpers import MeanEstimator, bare_env, small_volume
from uavradio_env import VOLUME_ENV_ID, Estimate, RadioMap, RadioVolume, parallel_env
from uavradio_env.rendering import colours, panels
from uavradio_env.rendering.charts import COLOURS
from uavradio_env.rendering.dashboard import MAPS, TILES_CORNER
from uavradio_env.rendering.flight_figure import draw_flights
from uavradio_env.rendering.painters import GAP, TILE, UAV_COLOURS, fitted
from uavradio_env.rendering.paper_pen import PaperPen
from uavradio_env.rendering.pen import WHITE, PixelPen
from uavradio_env.rendering.perspective import Perspective
from uavradio_env.rendering.snapshot import Snapshot

RAMP = RadioMap(
    np.tile(np.linspace(0, 1, 40), (40, 1)), dbm_range=(-120, -20), transmitters=[[5, 9]]
)


class Fixed:
    def estimate(self, blocked, cells, values):
        chances = np.zeros(blocked.shape)
        chances[26:34, 16:24] = 1 / 64
        return Estimate(
            RAMP.signal + 0.25,
            posterior=SimpleNamespace(transmitter=(30, 20), transmitter_chances=chances),
        )


def shown(objective):
    env = bare_env(RAMP, estimator=Fixed(), objective=objective, render_mode="rgb_array")
    error = env.reset(seed=0, options={"start": (39, 0)})[1]["error"]
    snapshot = Snapshot.of(env.unwrapped.core)
    assert snapshot.errors[0] == pytest.approx(error)
    return snapshot, panels.overview(snapshot)[2], env.render()


def test_locate_shows_the_posterior_and_both_places():
    snapshot, panel, frame = shown("locate")
    assert (panel.transmitters.tolist(), panel.guesses.tolist()) == ([[5, 9]], [[30, 20]])
    assert snapshot.error_words == "27 m"
    area = fitted(MAPS[2], RAMP.shape)
    brightness = frame[area.top : area.bottom : 8, area.left : area.right : 8].sum(2)
    assert brightness[28, 18] > 500 > 50 > brightness[10, 30]


def test_outage_shows_both_boundaries_and_what_is_misjudged():
    snapshot, panel, _ = shown("outage,threshold_dbm=-70")
    missed = (panel.picture[0] == panels.OUTAGE_KEY["missed"]).all(2)
    assert missed.mean() == pytest.approx(snapshot.errors[0]) == 0.25
    maps = panels.overview(snapshot)[:2]
    lines = [(one.picture[0] == colours.BOUNDARY).all((0, 2)).nonzero()[0].tolist() for one in maps]
    assert lines == [[19], [9]]


class EastMatters:
    label = "Error in the east"

    def error(self, estimate, truth):
        return np.abs(estimate.mean - truth.signal)[:, 20:].mean()

    def risk(self, estimate):
        return np.array([[0, 3], [0, 3]])

    def words(self, error, truth):
        return f"{error:.2f} of the scale"


def test_an_objective_of_ones_own_is_shown_by_its_risk_or_else_by_the_error(tmp_path):
    snapshot, _, frame = shown(EastMatters())
    area = fitted(MAPS[2], RAMP.shape)
    west, east = frame[area.centery, [area.centerx - 5, area.centerx + 5]].tolist()
    assert [west, east] == colours.ERROR_COLOURS([0.0, 1.0], bytes=True)[:, :3].tolist()
    draw_flights([snapshot], ["mine"], False, tmp_path / "flight.svg")
    figure = (tmp_path / "flight.svg").read_text()
    assert all(words in figure for words in ("Error in the east", "mine: 0.25 of the scale"))
    assert shown(EastMatters().error)[1].label == "Error: RMSE 0.2500"


def test_a_line_turns_at_its_corners_and_breaks_at_nan():
    pen = PixelPen((30, 30))
    pen.line(np.array([(2, 2), (5, 2), (9, 2), (9, 9), (np.nan, np.nan), (9, 20), (9, 25)]), WHITE)
    is_drawn = pen.pixels().min(2) > 200
    assert is_drawn[[2, 6, 23, 15, 6], [7, 9, 9, 9, 6]].tolist() == [True] * 3 + [False] * 2


def test_no_signal_looks_like_a_building_and_every_shipped_agent_has_its_own_colour():
    ramp = colours.SIGNAL_COLOURS(np.linspace(0, 1, 256), bytes=True)[:, :3].astype(int)
    assert np.linalg.norm(ramp - colours.BUILDING, axis=1).min() > 90
    assert len(set(COLOURS)) >= len(AGENTS)


def test_two_agents_fly_side_by_side_in_a_gif_and_a_vector_picture(uavradio, located):
    line = f"fly --task locate --maps {located} --estimator cubic --samples 2 --range-m 6"
    for name in ("two.gif", "two.svg"):
        uavradio(line, "--agent", "random", "--beside", "l-tbs", "--save", name)
    with Image.open("two.gif") as gif:
        assert (gif.size, gif.n_frames > 2) == ((1056, 656), True)
    assert "Metres off the transmitter" in Path("two.svg").read_text()


def test_a_tower_stands_where_it_should_and_hides_what_is_behind_it():
    heights_m = np.zeros((40, 60))
    heights_m[18:24, 26:34] = 40
    volume = RadioVolume(np.ones((2, 40, 60)), heights_m=heights_m, altitudes_m=[10, 50], cell_m=4)
    view = Perspective(volume.site, (300, 200), PaperPen.theme)
    points = np.array(
        [(20, 30, 40), (35, 50, 0), (35, 5, 0), (15, 28, 10), (15, 28, 50), (26, 30, 10)]
    )
    x, y = view.pixels(points).astype(int).T
    assert view.picture[y[:2], x[:2]].tolist() == [
        list(PaperPen.theme.roof),
        list(PaperPen.theme.rule),
    ]
    assert (x[2] < x[1], y[4] < y[3] < y[5]) == (
        True,
        True,
    )  # west is left, and up and north are up
    assert view.is_hidden(points[3:]).tolist() == [True, False, False]
    behind = np.array([(15, col, 10) for col in range(60)])
    assert [is_hidden for is_hidden, _ in groupby(view.is_hidden(behind))] == [False, True, False]


def test_the_uav_is_drawn_in_its_own_layer():
    env = bare_env(small_volume(), VOLUME_ENV_ID, render_mode="rgb_array")
    env.reset(seed=0)
    left, top = TILES_CORNER
    for layer in range(3):
        tiles = env.render()[top : top + TILE, left:]
        columns = (tiles == UAV_COLOURS[0]).all(2).nonzero()[1]
        assert np.median(columns) // (TILE + GAP) == layer
        env.step(48)


@pytest.mark.parametrize(
    ("layers", "uavs", "arguments"),
    [(1, 1, {"estimator": None}), (7, 2, {"objective": "locate"}), (3, 1, {"objective": "outage"})],
)
def test_any_volume_has_a_frame_and_a_figure(layers, uavs, arguments, tmp_path):
    volume = small_volume(0, (12, 30), 20 + 9 * np.arange(layers))
    arguments = {"estimator": MeanEstimator(), "no_fly": np.eye(12, 30), "uavs": uavs} | arguments
    env = parallel_env(VOLUME_ENV_ID, maps=volume, render_mode="rgb_array", **arguments)
    env.reset(seed=0)
    first = env.render()
    for action in (50, 20, 21, 50, 22, 23):
        env.step(dict.fromkeys(env.agents, action))
    assert (env.render() != first).any()
    draw_flights([Snapshot.of(env.core)], ["mine"], False, tmp_path / "flight.svg")
    assert f"{volume.altitudes_m[-1]:g} m" in (tmp_path / "flight.svg").read_text()
