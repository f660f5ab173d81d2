import numpy as np
import pytest
from PIL import Image
from scipy.io import loadmat, savemat

from tests.helpers import assert_same, small_map
from uavradio_env import RadioMap, open_maps, pack_maps
from uavradio_env.maps.opening import open_held_out, open_validation
from uavradio_env.maps.splits import split_of


def test_defaults_fit_a_bare_array():
    radio_map = RadioMap(signal=np.full((3, 5), 0.25))
    assert radio_map.signal.dtype == np.float32
    assert radio_map.blocked.shape == (3, 5)
    assert not radio_map.blocked.any()
    assert (radio_map.cell_m, radio_map.family) == (1, "custom")


def test_dbm_round_trips_and_silence_becomes_the_floor():
    dbm = np.array([[-90.0, -60.0, -np.inf], [np.nan, -75.0, 20.0]])
    radio_map = RadioMap.from_dbm(dbm, [[0, 0, 0], [0, 0, 1]], cell_m=5)
    assert radio_map.dbm_range == (-150, 10)
    np.testing.assert_allclose(
        radio_map.to_dbm(radio_map.signal), [[-90, -60, -150], [-150, -75, 10]], atol=1e-4
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"signal": np.full((4, 4), -70.0)}, "from_dbm"),
        ({"signal": np.full((4, 4), np.nan)}, "NaN"),
        ({"signal": np.zeros(4)}, "rows, columns"),
        ({"signal": np.zeros((1, 5000))}, "limit is 4096"),
        ({"blocked": np.zeros((4, 5))}, r"shape \(4, 5\)"),
        ({"blocked": np.ones((4, 4))}, "no free cell"),
        ({"cell_m": 0}, "cell_m"),
        ({"dbm_range": (-20, -90)}, "low below high"),
        ({"family": "urbn"}, "Did you mean 'urban'"),
        ({"transmitters": [[9, 0]]}, "outside"),
    ],
)
def test_bad_maps_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        RadioMap(**({"signal": np.zeros((4, 4))} | arguments))


def test_the_default_scale_clips_nothing_and_ignores_no_data():
    assert RadioMap.from_dbm([[-170.0, 23.0]]).dbm_range == (-200, 60)
    masked = RadioMap.from_dbm(np.ma.masked_equal([[-9999.0, -70.0]], -9999))
    assert masked.signal.tolist() == [[0, 0.5]]
    with pytest.raises(ValueError, match="no-data"):
        RadioMap.from_dbm([[-9999.0, -70.0]])


def test_a_map_keeps_its_own_copy_of_a_reused_buffer():
    signal, blocked = np.full((2, 2), 0.5, np.float32), np.zeros((2, 2), bool)
    radio_map = RadioMap(signal, blocked)
    signal[:], blocked[:] = 1, True
    assert (radio_map.signal.max(), radio_map.blocked.any()) == (0.5, False)


def test_a_one_bit_image_is_an_ordinary_mask():
    plain = small_map()
    from_pillow = np.asarray(Image.fromarray(plain.blocked).convert("1"))
    assert RadioMap(plain.signal, from_pillow).blocked.tobytes() == plain.blocked.tobytes()


def test_held_out_maps_never_come_from_another_split(tmp_path, packed):
    maps = open_maps(packed)
    pack_maps([m for m in maps if split_of(m.layout) == "train"], tmp_path / "no-test.h5")
    with pytest.raises(ValueError, match="test split"):
        open_held_out(tmp_path / "no-test.h5")
    pack_maps([m for m in maps if split_of(m.layout) != "val"], tmp_path / "no-val.h5")
    training = open_maps(tmp_path / "no-val.h5", "auto")
    assert open_validation(tmp_path / "no-val.h5", training) is training


def test_maps_with_the_same_buildings_share_a_layout():
    one, other = small_map(0), small_map(1)
    assert RadioMap(one.signal, one.blocked).layout == RadioMap(other.signal, one.blocked).layout
    assert RadioMap(one.signal, one.blocked).layout != RadioMap(one.signal, other.blocked).layout


@pytest.mark.parametrize("name", ["{}", "T06D{:04}", "site {} north"])
def test_layouts_split_five_one_four(name):
    splits = [split_of(name.format(number)) for number in range(3000)]
    shares = [splits.count(split) / 3000 for split in ("train", "val", "test")]
    np.testing.assert_allclose(shares, [0.5, 0.1, 0.4], atol=0.03 if "north" in name else 0)


def test_a_layouts_split_does_not_depend_on_the_other_maps():
    maps = [small_map(seed, (12, 12)) for seed in range(30)]
    in_test = {m.layout for m in open_maps(maps, "test")}
    assert {m.layout for m in open_maps(maps[13:], "test")} == in_test & {
        m.layout for m in maps[13:]
    }


def test_any_names_split_into_parts_that_share_no_layout_and_lose_no_map():
    rng = np.random.default_rng(0)
    for _ in range(30):
        names = ["".join(rng.choice(list("0019a-é ٣"), rng.integers(1, 25))) for _ in range(15)]
        maps = open_maps(
            [RadioMap([[0.5]], layout=name) for name in rng.choice(names, 40).tolist()]
        )
        parts = [[m.layout for m in maps.in_split(split)] for split in ("train", "val", "test")]
        assert sorted(name for part in parts for name in part) == sorted(m.layout for m in maps)
        assert sum(len(set(part)) for part in parts) == len({m.layout for m in maps})


def test_auto_is_train_for_datasets_and_all_for_sequences(packed, small_maps):
    assert open_maps("urban", "auto").split == "train"
    assert len(open_maps(packed, "auto")) == 10
    assert len(open_maps(small_maps, "auto")) == 3
    assert len(open_maps(small_maps[0], "auto")) == 1


def test_packing_keeps_every_attribute(tmp_path, urban_maps):
    odd = RadioMap(np.random.default_rng(0).random((7, 9)), cell_m=2.5, name="né <1>", layout="x")
    maps = [urban_maps[0], open_maps("aerial")[0], odd]
    pack_maps(maps, tmp_path / "maps.h5")
    for original, read in zip(maps, open_maps(tmp_path / "maps.h5"), strict=True):
        assert_same(vars(original), vars(read))


def test_a_packed_split_stays_that_split(tmp_path):
    pack_maps(open_maps("aerial", "test")[:3], tmp_path / "test.h5")
    assert len(open_maps(tmp_path / "test.h5", "auto")) == 3
    with pytest.raises(ValueError, match="No layout falls in the train split"):
        open_maps(tmp_path / "test.h5", "train")


def test_packing_neither_overwrites_nor_leaves_half_a_file(tmp_path, small_maps):
    pack_maps(small_maps, tmp_path / "maps.h5")
    with pytest.raises(FileExistsError):
        pack_maps(small_maps[:1], tmp_path / "maps.h5")
    with pytest.raises(ValueError, match="but got a str"):
        pack_maps(open_maps([small_maps[0], "oops"]), tmp_path / "maps.h5", overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["maps.h5"]
    assert len(open_maps(tmp_path / "maps.h5")) == 3


def test_an_npz_made_from_a_matlab_file_opens(tmp_path):
    arrays = {"rss_dbm": np.full((2, 3, 4), -70.0), "transmitters": [[0, 1], [2, 3]]}
    savemat(tmp_path / "site.mat", arrays | {"cell_m": 5, "dbm_range": [-100, -40]})
    np.savez(tmp_path / "site.npz", **loadmat(tmp_path / "site.mat"))
    last = open_maps(tmp_path / "site.npz")[1]
    assert (last.cell_m, last.signal[0, 0], last.transmitters.tolist()) == (5, 0.5, [[2, 3]])


def test_npz_holds_one_map_or_a_stack(tmp_path, small_maps):
    first = small_maps[0]
    np.savez(tmp_path / "one.npz", signal=first.signal, blocked=first.blocked, cell_m=2)
    (read,) = open_maps(tmp_path / "one.npz")
    assert_same((read.signal, read.blocked, read.cell_m), (first.signal, first.blocked, 2))

    dbm = np.stack([first.signal * 50 - 100, first.signal * 30 - 90])
    np.savez(tmp_path / "two.npz", RSS_dBm=dbm, blocked=first.blocked, name=["a", "b"])
    maps = open_maps(tmp_path / "two.npz")
    assert [m.name for m in maps] == ["a", "b"]
    assert maps[0].dbm_range == maps[1].dbm_range
    free = ~first.blocked
    np.testing.assert_allclose(maps[1].to_dbm(maps[1].signal)[free], dbm[1][free], atol=1e-3)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"arr_0": np.zeros((4, 4))}, "holds arr_0"),
        ({"rss_dbm": [[-70, np.nan]]}, "If they are buildings"),
        ({"signal": np.zeros((4, 4)), "buildings": np.zeros((4, 4))}, "may also hold: blocked"),
        ({"signal": np.zeros((2, 4, 4)), "blocked": np.zeros((3, 4, 4))}, "fits neither"),
        ({"signal": np.array([{}], object)}, "allow_pickle"),
    ],
)
def test_unclear_npz_files_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "maps.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        open_maps(tmp_path / "maps.npz")
