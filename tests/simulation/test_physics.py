import zlib

import numpy as np
import pytest
from skimage.draw import polygon2mask

from rme_models.default import default_estimator
from uavradio_env import RadioMap, SectorAntenna, open_maps
from uavradio_env.files.digests import maps_digest
from uavradio_env.simulation.calibration import StreetReference, fit_corners
from uavradio_env.simulation.cities.city import City
from uavradio_env.simulation.map_physics import masts
from uavradio_env.simulation.map_physics.multipath import Multipath, multipath_gains
from uavradio_env.simulation.map_physics.outlines import find_outlines
from uavradio_env.simulation.map_physics.physics import Diffraction, Source
from uavradio_env.simulation.urban import PHYSICS, Urban

ROWS, COLS = np.mgrid[:64, :64]
BLOCKS = (ROWS % 22 > 9) & (COLS % 22 > 9)


def gains_db(blocked, transmitter, cell_m=1.0, **constants):
    power = multipath_gains(find_outlines(blocked), transmitter, cell_m, Multipath(**constants))
    return 10 * np.log10(power + 1e-30)


def test_a_turned_house_has_four_walls_and_four_corners():
    turn = np.exp(0.4j)
    corners = 32 + 32j + turn * np.array([-15 - 9j, 15 - 9j, 15 + 9j, -15 + 9j])
    found = find_outlines(polygon2mask((64, 64), np.column_stack([corners.imag, corners.real])))
    assert (len(found.walls), len(found.corners)) == (4, 4)
    assert np.abs(np.subtract.outer(found.corners[:, 0], corners)).min(axis=0).max() < 1.2
    assert np.abs(np.angle((found.walls[:, 1] / turn) ** 4) / 4).max() < 0.02
    assert (((found.walls[:, 0] - 32 - 32j) / found.walls[:, 1]).real > 8).all()  # they face out


def test_rays_reach_every_cell_of_open_ground_with_the_inverse_square():
    distances_m = 3 * np.hypot(ROWS - 5, COLS - 40)
    errors_db = gains_db(np.zeros((64, 64), bool), (5, 40), 3.0) + 20 * np.log10(distances_m + 1e-9)
    assert np.abs(errors_db[distances_m > 30]).max() < 0.5


def test_a_slanted_wall_reflects_as_from_the_transmitters_image():
    wall = ROWS > 40 + 0.25 * COLS
    screen = (np.abs(COLS - 30) < 2) & (ROWS < 30)
    normal = (-0.25 + 1j) / abs(-0.25 + 1j)
    image = 10 + 20j - 2 * normal * ((10 + 20j - 40j) / normal).real
    direct, reflected = (
        gains_db(wall | screen, (20, 10), reflections=count, diffractions=0, grazing=0)[28, 55]
        for count in (0, 1)
    )
    assert direct < -250
    assert reflected == pytest.approx(-20 * np.log10(abs(55 + 28j - image)) - 8, abs=0.3)


def test_each_diffraction_reaches_farther_and_a_shadow_falls_to_nothing():
    maze = ((COLS // 4 == 4) & (ROWS < 50)) | ((COLS // 4 == 10) & (ROWS > 14))
    heard = [
        gains_db(maze, (5, 5), reflections=0, diffractions=count, floor_db=-250, margin_db=200)
        > -250
        for count in range(5)
    ]
    assert heard[0].sum() < heard[1].sum() < heard[2].sum() < heard[4].sum()
    assert (heard[0][60, 8], heard[0][60, 25], heard[1][60, 25]) == (True, False, True)
    assert (heard[1][60, 60], heard[4][60, 60]) == (False, True)
    assert not heard[4][maze].any()


def test_multipath_is_nearly_reciprocal():
    free = np.argwhere((ROWS % 22 == 4) | (COLS % 22 == 4))
    cells = np.random.default_rng(0).permutation(free)[:14]
    table = np.array([gains_db(BLOCKS, tuple(one))[tuple(cells.T)] for one in cells.tolist()])
    gaps_db = np.abs(table - table.T)[np.triu_indices(len(cells), 1)]
    assert np.ptp(table) > 60
    assert np.median(gaps_db) < 1
    assert np.quantile(gaps_db, 0.8) < 10  # since a corner passes on only its strongest ray


def test_a_roof_casts_a_shadow_of_the_right_length_and_a_knife_edges_depth():
    heights_m = np.where(COLS == 20, 11.5, 0)
    paths = masts.find_profiles(heights_m, 1.5, 2.0, (32, 0, 21.5))
    assert np.flatnonzero(paths.bend_rad[32]).tolist() == list(range(21, 40))
    bend = np.arctan(10 / 20) - np.arctan(10 / 40)
    fresnel = bend * np.sqrt(2 / 0.1 * 40 * 20 / 60)
    itu_db = 6.9 + 20 * np.log10(np.hypot(fresnel - 0.1, 1) + fresnel - 0.1)  # ITU-R P.526
    loss_db = masts.shadow_loss_db(paths, masts.Shadows(6, 0, 1, 0.1 / np.pi**2, 0))
    assert loss_db[32, 30] == pytest.approx(itu_db, abs=1)


@pytest.mark.parametrize("physics", PHYSICS)
def test_an_antenna_is_loudest_where_it_faces(physics):
    nothing = np.zeros((64, 64), bool)
    city, east = City(nothing, nothing, None, 8.0, nothing.astype("u1")), SectorAntenna(90, 3)
    field = PHYSICS[physics](None, 1.5).field(city, Source(32, 32, east), np.random.default_rng(0))
    assert field[32, 60] > max(field[4, 32], field[60, 32], field[32, 4]) + 0.15


@pytest.mark.parametrize("physics", ["multipath", "diffraction"])
def test_powers_add(physics):
    blocked = np.ones((64, 64), bool)
    blocked[32, 32] = False  # the one place for a transmitter
    city = City(blocked, np.zeros_like(blocked), None)
    one, four = (
        Urban(64, count, physics=physics).radio_map(city, np.random.default_rng(0), "", "")
        for count in (1, 4)
    )
    gains = (four.to_dbm(four.signal) - one.to_dbm(one.signal))[:25]
    assert gains.mean() == pytest.approx(10 * np.log10(4), abs=0.1)


def test_any_physics_is_varied_repeatable_and_never_for_filter_net():
    source = open_maps("urban,physics=any,size=64,maps_per_layout=2")
    maps = list(source[:80])
    np.testing.assert_array_equal(maps[31].signal, source[31].signal)
    assert {default_estimator(one) for one in maps}.isdisjoint({"filter-net"})
    assert {1, 2, 3, 4} <= {len(one.transmitters) for one in maps}
    assert np.ptp([one.cell_m for one in maps]) > 5
    silent = [np.mean(one.signal[~one.blocked] == 0) for one in maps]
    assert min(silent) == 0 < 0.2 < max(silent)
    assert not any(one.signal[one.blocked].any() for one in maps)  # walls are flush at this size


@pytest.mark.parametrize(
    ("options", "is_usual"),
    [
        ("placement=anywhere,power_std_db=3,shadowing_db=2,model_error=1", True),
        *((one, False) for one in ("physics=multipath", "antenna=sector", "constants=drawn")),
        *((one, False) for one in ("cell_m=2", "walls=flush", "scale=min-max", "placement=beyond")),
    ],
)
def test_only_radiomapseers_physics_gets_filter_net(options, is_usual):
    assert (default_estimator(open_maps(f"urban,size=64,{options}")[0]) == "filter-net") == is_usual


def test_a_scale_changes_no_dbm():
    fixed, stretched = (
        open_maps("urban,size=64,physics=masts", scale=scale)[0] for scale in ("fixed", "min-max")
    )
    free = ~fixed.blocked
    assert (stretched.signal[free].min(), stretched.signal[free].max()) == (0, 1)
    np.testing.assert_allclose(*(m.to_dbm(m.signal)[free] for m in (fixed, stretched)), atol=0.4)


def test_a_transmitter_beyond_the_edge_is_heard_and_listed():
    maps = open_maps("urban,size=64,placement=beyond")[:12]
    beyond = [one for one in maps if not 0 <= one.transmitters.min() <= one.transmitters.max() < 64]
    assert 0 < len(beyond) < 12
    assert all(0.3 < one.signal.max() < 1.001 for one in beyond)


def test_the_default_maps_are_those_of_generator_version_2():
    first = open_maps("urban,size=64")[0]
    assert zlib.crc32(first.blocked.tobytes()) == 397634150
    assert first.transmitters.tolist() == [[23, 40]]
    assert first.signal.mean() == pytest.approx(0.430950, abs=1e-5)
    assert [maps_digest(name) for name in ("urban", "aerial")] == ["urban 2", "aerial 3"]


def test_calibration_finds_corners_that_explain_a_map():
    typical = Diffraction(None, 1.5).model()
    signal = (1 + gains_db(BLOCKS, (4, 5), **typical._replace(corner_db=22)._asdict()) / 181).clip(
        0, 1
    )
    reference = StreetReference(RadioMap(signal, BLOCKS, transmitters=[[4, 5]]))
    fitted = fit_corners([reference], typical)
    assert reference.multipath_rmse(fitted) < reference.multipath_rmse(typical) / 5
    assert reference.multipath_rmse(fitted) < reference.dominant_path_rmse() / 5
