import json
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.helpers import assert_same, small_map
from uavradio_env import open_maps
from uavradio_env.files.digests import content_digest


def save(path, array):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.round(array * 255.0).astype(np.uint8)).save(path)


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "download" / "RadioMapSeer"
    for layout in (0, 2, 10):
        radio_map = small_map(layout, (32, 32))
        save(root / f"png/buildings_complete/{layout}.png", radio_map.blocked)
        save(root / f"png/roads/{layout}.png", np.eye(32))
        for transmitter in (0, 1):
            save(
                root / f"gain/DPM/{layout}_{transmitter}.png", radio_map.signal / (1 + transmitter)
            )
            save(
                root / f"png/antennas/{layout}_{transmitter}.png", np.pad([[1]], ((3, 28), (7, 24)))
            )
        save(root / f"gain/carsIRT2/{layout}_0.png", radio_map.signal / 4)
    return root


def contents(source):
    return [vars(radio_map) for radio_map in source]


def test_reads_dpm_in_numerical_order(tree):
    maps = open_maps(tree)
    assert [m.name for m in maps] == ["0_0", "0_1", "2_0", "2_1", "10_0", "10_1"]
    expected = small_map(2, (32, 32))
    assert_same((maps[2].signal, maps[2].blocked), (expected.signal, expected.blocked))
    assert (maps[2].layout, maps[2].family, maps[2].transmitters.tolist()) == (
        "2",
        "urban",
        [[3, 7]],
    )
    assert maps[2].to_dbm(1) == pytest.approx(-147 + 99.16 + 23)


def test_other_simulations_are_chosen_by_name(tree):
    assert len(open_maps(tree, simulation="CarsIrt2")) == 3
    with pytest.raises(ValueError, match="Choose a simulation from: DPM, carsIRT2"):
        open_maps(tree, simulation="IRT4")
    with pytest.raises(ValueError, match="no option band_mhz"):
        open_maps(tree, band_mhz=150)
    shutil.rmtree(tree / "gain/DPM")
    assert "carsIRT2" in repr(open_maps(tree))


def test_a_parent_folder_and_zips_give_the_same_maps(tree, tmp_path):
    flat = shutil.make_archive(tmp_path / "flat", "zip", tree)
    nested = shutil.make_archive(tmp_path / "kept" / "nested", "zip", tree.parent)
    for path in (tree.parent, flat, nested, tmp_path / "kept"):
        assert_same(
            contents(pickle.loads(pickle.dumps(open_maps(path)))), contents(open_maps(tree))
        )


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA", "I;16"])
def test_copies_that_passed_through_other_tools_give_the_same_maps(tree, mode):
    expected = contents(open_maps(tree))
    for path in list(tree.rglob("*.png")):
        image = Image.open(path)
        image = Image.fromarray(np.uint16(image) * 257) if mode == "I;16" else image.convert(mode)
        path.unlink()
        image.save(path.with_suffix(".PNG"))
        path.with_name(f"._{path.name}").write_bytes(b"resource fork")
    save(tree / "__MACOSX/gain/DPM/0_0.png", np.zeros((2, 2)))
    (tree / "gain/DPM/Thumbs.db").touch()
    assert_same(contents(open_maps(tree)), expected)


def test_a_partial_copy_gives_what_it_has(tree):
    shutil.rmtree(tree / "png/roads")
    shutil.rmtree(tree / "png/antennas")
    (tree / "png/buildings_complete/2.png").unlink()
    (tree / "antenna").mkdir()
    (tree / "antenna/0.json").write_text(json.dumps([[7, 28], [1, 2]]))
    with pytest.warns(UserWarning, match="2 maps .* left out"):
        maps = open_maps(tree)
    assert maps[0].transmitters.tolist() == [[3, 7]]
    assert (maps[2].name, maps[2].roads, maps[2].transmitters) == ("10_0", None, None)


def test_what_cannot_be_read_is_named(tree, tmp_path):
    with pytest.raises(ValueError, match="holds both gain/ and png/"):
        open_maps(tree / "gain")
    with pytest.raises(ValueError, match="holds no maps"):
        open_maps(tree / "png")
    with pytest.raises(FileNotFoundError, match="urban and aerial"):
        open_maps("urbann")
    image = tree / "gain/DPM/0_1.png"
    image.write_bytes(image.read_bytes()[:80])
    with pytest.raises(ValueError, match=r"Cannot read .*0_1\.png"):
        open_maps(tree)[1]


def test_the_sample_has_its_peak_at_the_transmitter(radiomapseer_maps):
    assert len(radiomapseer_maps) > len({m.layout for m in radiomapseer_maps}) > 10
    for radio_map in radiomapseer_maps:
        assert radio_map.signal[tuple(radio_map.transmitters[0])] > 0.95 * radio_map.signal.max()


def test_two_copies_are_not_mixed_but_a_zip_may_lie_beside_its_own(tree):
    shutil.make_archive(tree, "zip", tree)
    assert len(open_maps(tree.parent)) == 6
    shutil.copytree(tree / "png", tree.parent / "edited/png")
    with pytest.raises(ValueError, match="Name the folder of one copy"):
        open_maps(tree.parent)


def test_a_copy_has_the_same_digest_until_a_byte_of_a_map_changes(tree, tmp_path):
    copied = shutil.copytree(tree, tmp_path / "elsewhere", copy_function=shutil.copyfile)
    assert content_digest(copied) == content_digest(tree)
    image = copied / "gain/DPM/2_1.png"
    image.write_bytes(image.read_bytes()[::-1])
    assert content_digest(copied) != content_digest(tree)
