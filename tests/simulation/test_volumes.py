from dataclasses import replace

import numpy as np
import pytest

from uavradio_env import RadioVolume, SectorAntenna, open_maps, simulate_volume
from uavradio_env.simulation.calibration import fit_volumes, rms_db, volume_errors
from uavradio_env.simulation.volume_physics.over_roofs import FITTED

ALTITUDES_M = np.array([10.0, 30.0, 90.0])


def site_of(heights_m, cell_m=4):
    signal = np.zeros((3, *heights_m.shape))
    return RadioVolume(signal, heights_m=heights_m, altitudes_m=ALTITUDES_M, cell_m=cell_m).site


def over_free_space_db(heights_m, transmitter, cell_m=4, mhz=3500, **options):
    rows, cols = np.indices(heights_m.shape)
    ground_m = np.hypot(rows - transmitter[0], cols - transmitter[1]) * cell_m
    distance_m = np.hypot(ground_m, ALTITUDES_M[:, None, None] - transmitter[2])
    site = site_of(heights_m, cell_m)
    gains_db = simulate_volume(site, transmitter, frequency_mhz=mhz, **options)
    return gains_db + 20 * np.log10(distance_m * mhz) - 27.552


@pytest.mark.parametrize(("cell_m", "mhz"), [(1, 900), (4, 3500), (25, 28000)])
def test_open_ground_gives_friis(cell_m, mhz):
    excess_db = over_free_space_db(np.zeros((20, 33)), (3.3, 30, 50), cell_m, mhz)
    assert np.abs(excess_db).max() < 0.01


@pytest.mark.parametrize("turns", range(4))
def test_a_wall_one_cell_thick_shades_the_layers_behind_it(turns):
    heights_m, mast = np.zeros((61, 61)), np.zeros((61, 61))
    heights_m[:, 35], mast[30, 5] = 35, 1
    cell = np.argwhere(np.rot90(mast, turns))[0]
    excess_db = over_free_space_db(np.rot90(heights_m, turns), (*cell, 12))
    excess_db = np.rot90(excess_db, -turns, axes=(1, 2))
    assert excess_db[:2, :, 42:].max() < -20
    assert excess_db[1, :, 42:].mean() > excess_db[0, :, 42:].mean() + 2
    assert np.abs(excess_db[2]).max() < 0.5
    assert np.abs(excess_db[:, :, :28]).max() < 0.5


def test_a_shadow_deepens_with_the_frequency_and_away_from_its_edges():
    heights_m = np.zeros((64, 64))
    heights_m[22:43, 24:28] = 200
    low, high = (over_free_space_db(heights_m, (32, 2, 20), mhz=mhz)[1] for mhz in (700, 7000))
    assert low[32, 45] == pytest.approx(high[32, 45] + 10, abs=0.5)
    assert high[32, 45] + 5 < high[16, 45] < -5


def test_a_wall_reflects_into_a_shadow():
    heights_m = np.zeros((64, 64))
    heights_m[26:40, 28:34] = 200
    alone = over_free_space_db(heights_m, (32, 8, 20))[1, 32, 54]
    heights_m[:16] = 200
    assert over_free_space_db(heights_m, (32, 8, 20))[1, 32, 54] > alone + 8


def test_a_sector_antenna_has_a_tilted_beam_and_side_lobes():
    antenna = SectorAntenna(azimuth_deg=90, downtilt_deg=10)
    gains_db = over_free_space_db(np.zeros((81, 81)), (40, 40, 29), antenna=antenna)
    east, north, west = gains_db[0, 40, 68], gains_db[0, 12, 40], gains_db[0, 40, 12]
    assert (east, north, west) == pytest.approx((16.7, -6.3, -13), abs=1)
    above = gains_db[2, 40, 42:]
    assert above.max() < east - 15
    assert (np.diff(np.sign(np.diff(above[::3]))) < 0).sum() >= 2


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 2), (30, 17)])
def test_any_grid_and_place_give_finite_gains(shape):
    rng = np.random.default_rng(0)
    heights_m = rng.uniform(0, 80, shape) * (rng.random(shape) < 0.5)
    for place in [(-0.5, -0.5, 0), (shape[0] - 0.51, shape[1] - 0.51, 30), (0, 0, 5000)]:
        gains_db = simulate_volume(site_of(heights_m), place)
        assert gains_db.shape == (3, *shape)
        assert gains_db.dtype == np.float32
        assert np.isfinite(gains_db).all()
        assert gains_db.max() < 0


def test_mistakes_are_named(small_maps):
    site = site_of(np.zeros((8, 8)))
    for arguments, message in [
        ((small_maps[0].site, (1, 1, 5)), "use simulate_signal"),
        ((replace(site, heights_m=None), (1, 1, 5)), "heights_m"),
        ((site, (1, 1)), r"\(row, col, metres\)"),
        ((site, (1, 8, 5)), "outside"),
        ((site, (1, 1, np.nan)), "metres above the ground"),
        ((site, (1, 1, 1e30)), "transmitter's height"),
        ((site, (1, 1, 5), "sector"), "SectorAntenna"),
    ]:
        with pytest.raises(ValueError, match=message):
            simulate_volume(*arguments)


def test_the_model_is_within_7_db_of_sionna(shared):
    volumes = list(open_maps(shared / "traced-3d"))
    errors_db = [
        (np.maximum(20 + simulate_volume(v.site, v.transmitters[0]), -110) - v.to_dbm(v.signal))[
            ~v.blocked
        ]
        for v in volumes
    ]
    assert np.sqrt(np.mean(np.concatenate(errors_db) ** 2)) < 7


def test_calibration_finds_the_constants_that_made_a_volume():
    volumes = open_maps("city,size=48,model_error=0,kind=old-town,mount=mast")[:2]
    references = [volume_errors(volume, 20) for volume in volumes]
    assert rms_db(references, FITTED) < 0.01
    assert fit_volumes(references) == pytest.approx(FITTED, rel=0.02)


def test_city_is_repeatable_and_its_layouts_are_shared():
    first, second, other = open_maps("city", layouts=2, maps_per_layout=2)[:3]
    assert (first.signal == open_maps("city")[0].signal).all()
    assert (first.shape, first.cell_m, first.dbm_range) == ((4, 128, 128), 4, (-110, -10))
    assert first.heights_m is second.heights_m
    assert first.layout == second.layout != other.layout
    assert (first.transmitters != second.transmitters).any()
    assert not first.signal[first.blocked].any()


def test_kinds_of_city_and_mounts_differ():
    def roofs_m(kind, mount):
        volumes = list(open_maps(f"city,size=64,cell_m=8,kind={kind},mount={mount}")[:4])
        for volume in volumes:
            row, col, height_m = volume.transmitters[0]
            roof_m = volume.heights_m[int(row), int(col)]
            assert height_m > roof_m
            assert (roof_m > 0) == (mount == "roof")
        return np.concatenate([volume.heights_m.ravel() for volume in volumes])

    suburb, old, towers = map(roofs_m, ("suburb", "old-town", "towers"), ("mast", "roof", "roof"))
    assert np.median(suburb[suburb > 0]) + 3 < np.median(old[old > 0])
    assert (old > 0).mean() > (suburb > 0).mean()
    assert (towers > 50).mean() > 3 * (old > 50).mean()


def test_model_error_lies_in_the_shadows():
    pairs = zip(open_maps("city")[:6], open_maps("city,model_error=0")[:6], strict=True)
    errors_db, bare_dbm = np.concatenate(
        [
            [(a.signal - b.signal)[~a.blocked] * 100, b.to_dbm(b.signal[~b.blocked])]
            for a, b in pairs
        ],
        axis=1,
    )
    assert np.median(np.abs(errors_db[bare_dbm > -70])) < 1.5
    assert 6 < errors_db[(bare_dbm > -100) & (bare_dbm < -85)].std() < 13


def test_options_of_city():
    plain = "city,size=32,model_error=0,altitudes_m=15/60"
    one, louder = (open_maps(plain + more)[0] for more in ("", ",power_dbm=26"))
    assert one.altitudes_m.tolist() == [15, 60]
    assert (louder.signal - one.signal)[one.signal > 0] == pytest.approx(0.06, abs=1e-4)
    several = open_maps(plain, transmitters=3)[0]
    assert len(several.transmitters) == 3
    assert (several.signal >= one.signal - 1e-6).all()
    for option in ("antenna=sector", "frequency_mhz=900", "shadowing_db=4", "power_std_db=9"):
        changed = open_maps(f"{plain},{option}")[0]
        assert (changed.transmitters == one.transmitters).all()
        assert np.abs(changed.signal - one.signal).mean() > 0.005
    for option in ("altitudes_m=30/20", "altitudes_m=low", "kind=village", "size=1024,cell_m=32"):
        with pytest.raises(ValueError, match=option.partition("=")[0]):
            open_maps(f"city,{option}")
