import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from rme_models.conditioning import (
    Conditional,
    ConditionedProcess,
    conditional_covariance,
    invert_cholesky,
)


@pytest.mark.parametrize("n", [0, 1, 12])
def test_it_agrees_with_the_textbook_and_leaves_its_input_alone(n):
    rng = np.random.default_rng(n)
    points, noise, y = rng.random((n + 7, 2)), rng.random(n), rng.normal(size=(3, n))
    joint = np.exp(-cdist(points, points))
    joint.flags.writeable = False
    among, cross = joint[:n, :n] + np.diag(noise), joint[:n, n:]
    gain = np.linalg.inv(among) @ cross

    conditional = Conditional(joint[:n, :n], noise)
    mean, reduction = conditional.predict(y, np.split(cross.T.copy(), [3]))
    np.testing.assert_allclose(mean, y @ gain)
    np.testing.assert_allclose(reduction, (cross * gain).sum(0))
    np.testing.assert_allclose(conditional.solve(cross), gain)
    assert conditional.log_determinant == pytest.approx(np.linalg.slogdet(among)[1])
    np.testing.assert_allclose(conditional_covariance(joint, noise), joint[n:, n:] - cross.T @ gain)
    whiten = invert_cholesky(among.copy())
    np.testing.assert_allclose(whiten.T @ whiten, np.linalg.inv(among), atol=1e-12)
    assert not np.triu(whiten, 1).any()


@pytest.mark.parametrize("n", [0, 9])
def test_a_trend_plus_a_process_agrees_with_the_textbook_across_blocks(n, monkeypatch):
    monkeypatch.setattr("rme_models.conditioning.PAIRS_AT_ONCE", 20)
    rng, grid = np.random.default_rng(n), np.argwhere(np.ones((15, 20)))
    at, trends, y = rng.permutation(300)[:n], rng.random((2, 300)), rng.random(n)
    prior = 3 * np.exp(-cdist(grid, grid) / 5)
    gain = np.linalg.inv(prior[np.ix_(at, at)] + 3 * 0.1 * np.eye(n)) @ prior[at]
    left = prior - prior[:, at] @ gain

    process = ConditionedProcess(lambda apart: np.exp(-apart / 5), grid[at], 0.1, variance=3)
    means, variance = process.plus_trends(trends.reshape(2, 15, 20), y)
    np.testing.assert_allclose(means.reshape(2, -1), trends + (y - trends[:, at]) @ gain)
    np.testing.assert_allclose(variance.ravel(), left.diagonal())
    np.testing.assert_allclose(process.mean_at(grid, y), y @ gain)


def test_whitening_without_the_level_gives_the_density_of_the_differences():
    rng = np.random.default_rng(0)
    points, y, differences = rng.random((5, 2)), rng.random(5), np.diff(np.eye(5), axis=0)
    prior = np.exp(-cdist(points, points))
    whitening, log_jacobian = Conditional(prior, 0.2).whitening_without_level()
    found = log_jacobian - np.square(whitening @ y).sum() / 2 - 2 * np.log(2 * np.pi)
    covariance = differences @ (prior + 0.2 * np.eye(5)) @ differences.T
    assert found == pytest.approx(
        stats.multivariate_normal(None, covariance).logpdf(differences @ y)
    )
