import json
from pathlib import Path

import numpy as np
import pytest

from rme_models import load_estimator, metrics
from rme_models.comparison.scores import Scores
from rme_models.comparison.summary import summarise
from tests.helpers import small_map
from uavradio_env import draw_samples, open_maps, read_samples
from uavradio_env.files.locks import claiming

OWN = """
import numpy as np
from uavradio_env import Estimate

class Level:
    def __init__(self, level=0.0):
        self.level = level

    def estimate(self, blocked, cells, values):
        return Estimate(np.full(blocked.shape, self.level))

def first_cells(site, count, rng):
    return np.argwhere(~site.blocked)[:count]
"""


def report():
    return json.loads(Path("out.json").read_text(), parse_constant=pytest.fail)


def test_every_combination_is_scored_on_the_test_maps(uavradio, packed, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("compared.py").write_text(OWN)
    printed = uavradio(
        "compare --estimators kriging compared:Level compared:Level,level=0.4 --samples 5 20 "
        "--samplers random compared:first_cells --noise-db 0 6 --flights 8 --out out.json --maps",
        packed,
    )
    assert "random, 20 samples, 6 dB of noise" in printed
    assert Path("comparison.png").exists()
    results = {(r["sampler"], r["samples"], r["noise_db"]): r for r in report()["results"]}
    assert len(results) == 8

    maps, squared, likeness = list(open_maps(packed, "test")), [], []
    for index, truth in enumerate(maps):
        cells = draw_samples("random", truth, 20, [index, 0])
        estimate = load_estimator("kriging").estimate(
            truth.blocked, cells, read_samples(truth, cells)
        )
        squared.append(np.mean(np.square(estimate.mean - truth.signal)))
        likeness.append(metrics.ssim(estimate.mean, truth.signal))
    clean = results["random", 20, 0]["estimators"]
    rmse, zero = np.sqrt(np.mean(squared)), np.sqrt(np.mean([m.signal**2 for m in maps]))
    assert clean["kriging"]["rmse"]["value"] == pytest.approx(rmse, 1e-5)
    assert clean["kriging"]["psnr"]["value"] == pytest.approx(-20 * np.log10(rmse), 1e-5)
    assert clean["kriging"]["ssim"]["value"] == pytest.approx(np.mean(likeness))
    change = clean["compared:Level"]["rmse"]["change"]["kriging"]
    assert change["value"] == pytest.approx(zero / rmse - 1, 1e-4)
    assert clean["compared:Level,level=0.4"]["rmse"]["value"] < zero / 2

    def free(*key):
        return results[key]["estimators"]["kriging"]["rmse_free"]["value"]

    assert free("random", 20, 0) < min(free("random", 20, 6), free("random", 5, 0))
    assert free("random", 20, 0) < free("compared:first_cells", 20, 0)


def test_a_small_steady_lead_is_told_apart_though_the_intervals_overlap():
    errors, layouts = np.random.default_rng(0).uniform(0.02, 0.2, 30), list(map(str, range(30)))

    def scores(rmse):
        sizes = dict.fromkeys(("cells", "free_cells"), np.ones(30))
        return Scores(sizes | {"rmse": rmse, "rmse_free": rmse, "ssim": 1 - rmse}, layouts)

    summary = summarise({"a": scores(errors), "b": scores(0.98 * errors)})
    assert summary["b"]["rmse"]["interval"][1] > summary["a"]["rmse"]["value"]
    assert summary["b"]["rmse"]["change"]["a"]["interval"] == pytest.approx((-0.02, -0.02))
    assert summary["b"]["psnr"]["change"]["a"]["interval"][0] > 0
    assert summary["b"]["ssim"]["change"]["a"]["interval"][0] > 0


def test_one_small_site_with_no_data_in_its_buildings(uavradio):
    truth = small_map(0, (9, 30))
    dbm = np.where(truth.blocked, np.nan, -70.0)
    np.savez("site.npz", rss_dbm=dbm, blocked=truth.blocked)
    printed = uavradio("compare --estimators cubic gp --maps site.npz --flights 2 --out out.json")
    assert "free RMSE" in printed
    figures = report()["results"][0]["estimators"]["cubic"]
    assert figures["rmse_free"]["value"] == pytest.approx(0, abs=1e-6)
    assert (figures["rmse"]["interval"], figures["ssim"]["value"]) == (None, None)


@pytest.mark.parametrize(
    "wrong", ["--estimators krigging", "--samplers walk", "--samples -1", "--flights 0"]
)
def test_mistakes_are_named_and_leave_nothing(uavradio, wrong):
    assert wrong.split()[1] in uavradio("compare --out out.json", *wrong.split(), status=1)
    assert not list(Path().iterdir())


def test_a_second_run_on_one_output_is_refused(uavradio):
    with claiming(Path("out.json"), overwrite=False):
        assert "Another run" in uavradio("compare --out out.json", status=1)


def test_the_shipped_radiounets_show_the_papers_effect(uavradio):
    uavradio("compare --flights 40 --out out.json")
    on_random, on_flights = (
        {name: one["rmse"]["value"] for name, one in result["estimators"].items()}
        for result in report()["results"]
    )
    assert on_random["radiounet-random"] < on_random["radiounet-st-tbs"] < 0.05
    assert on_flights["radiounet-random"] > 2 * on_random["radiounet-random"]
    assert on_flights["radiounet-st-tbs"] < min(0.95 * on_flights["radiounet-random"], 0.085)


def test_baselines_get_the_mask_and_a_model_on_its_own_maps_is_named(uavradio):
    line = "compare --flights 2 --samplers random --overwrite --out out.json --estimators"
    printed = uavradio(line, "gp", "gp-unmasked", "default")
    gp, unmasked, _ = report()["results"][0]["estimators"].values()
    assert gp["rmse_free"]["value"] == unmasked["rmse_free"]["value"]
    assert gp["rmse"]["value"] < 0.6 * unmasked["rmse"]["value"]
    assert "free RMSE" in printed
    assert "made these maps is part of default." in printed
    assert "is part of" not in uavradio(line, "filter-net", "--maps", "urban,physics=masts,size=64")


@pytest.mark.parametrize("maps", ["urban,size=512", "urban,size=128", "urban,physics=multipath"])
def test_the_radiounets_refuse_maps_unlike_those_that_they_learnt(uavradio, maps):
    assert "only maps of 256 x 256 cells" in uavradio("compare --flights 1 --maps", maps, status=1)


def test_a_trained_image_network_refuses_them_too(uavradio, undrawn):
    tiny = "--width 0.05 --steps 1 --batch-size 2 --validation-maps 1 --samples 5 5"
    uavradio(f"train-rme --network unet --maps urban,size=64 {tiny} --out mine")
    line = "compare --flights 1 --estimators mine --maps"
    uavradio(line, "urban,size=64")
    assert "only maps of 64 x 64 cells" in uavradio(line, "urban,size=96", status=1)
