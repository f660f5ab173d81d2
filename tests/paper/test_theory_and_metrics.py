import numpy as np
import pytest
import torch

from rme_models import metrics, theory
from uavradio_env import draw_samples

NOISE = 0.5
GAIN = 1 / NOISE**2


def equally_correlated(rho):
    return lambda distances: np.where(distances == 0, 1.0, rho)


def in_a_row(count, spacing=1):
    return [(0, spacing * place) for place in range(count)]


def test_pair_proximity_of_a_row():
    # Of n points in a row, n - k pairs lie k apart.
    assert theory.pair_proximity(in_a_row(10), theory.within(2)) == pytest.approx((9 + 8) / 45)
    assert theory.pair_proximity(in_a_row(10), lambda d: d) == pytest.approx((10 + 1) / 3)
    with pytest.raises(ValueError, match="two samples"):
        theory.pair_proximity([(0, 0)], theory.within(2))


@pytest.mark.parametrize("rho", [0, 0.02, 0.5, 1])
def test_information_of_equally_correlated_samples(rho):
    n, kernel = 12, equally_correlated(rho)
    exact = (n - 1) * np.log(1 + GAIN * (1 - rho)) + np.log(1 + GAIN * (1 + (n - 1) * rho))
    coupling = GAIN * rho / (1 + GAIN)
    series = n * np.log(1 + GAIN) - n * (n - 1) * coupling**2 / 2
    arguments = (in_a_row(n), kernel, NOISE)
    assert theory.mutual_information(*arguments) == pytest.approx(exact / 2)
    assert theory.second_order_information(*arguments) == pytest.approx(series / 2)
    assert theory.expansion_radius(*arguments) == pytest.approx((n - 1) * coupling)


def test_an_exponential_kernel_along_a_line_is_a_markov_chain():
    rho, noise = np.exp(-3 / 5), 1e-4
    found = theory.mutual_information(in_a_row(9, 3), theory.exponential_kernel(5, 2), noise)
    assert found == pytest.approx(9 * np.log(2 / noise) + 4 * np.log(1 - rho**2))


def test_the_approximation_errs_by_the_cube_of_weak_correlation():
    def miss(rho):
        arguments = (in_a_row(6), equally_correlated(rho), NOISE)
        return theory.mutual_information(*arguments) - theory.second_order_information(*arguments)

    assert miss(0.002) / miss(0.001) == pytest.approx(8, rel=0.01)


def test_it_fails_on_the_flights_that_it_is_meant_for(urban_maps):
    cells = draw_samples("l-tbs", urban_maps[0], seed=0)
    arguments = (cells, theory.exponential_kernel(40, 0.134), 0.01)
    assert theory.expansion_radius(*arguments) > 10
    assert theory.second_order_information(*arguments) < 0 < theory.mutual_information(*arguments)


def test_the_papers_gain_and_split_follow_from_its_table():
    assert metrics.robustness_gain(0.0570, 0.0775) == pytest.approx(0.2645, abs=5e-5)
    assert theory.split_risk(1, 7, 3) == theory.RiskSplit(mismatch=4, intrinsic=2)


def test_psnr_averages_batches_of_128():
    assert metrics.psnr([0.1] * 128 + [0.01] * 64, [9] * 192) == pytest.approx((2 * 20 + 40) / 3)
    assert metrics.psnr([0.1, 0.0], [1, 9]) == pytest.approx(30)


def test_ssim_is_torchmetrics_without_the_border(urban_maps):
    from torchmetrics.functional.image import structural_similarity_index_measure

    truth = urban_maps[0].signal
    guess = (truth + np.random.default_rng(0).normal(0, 0.03, truth.shape)).astype(np.float32)
    pair = (torch.tensor(image)[None, None] for image in (guess, truth))
    _, image = structural_similarity_index_measure(*pair, data_range=1.0, return_full_image=True)
    assert metrics.ssim(guess, truth) == pytest.approx(
        image[..., 5:-5, 5:-5].mean().item(), abs=1e-4
    )
