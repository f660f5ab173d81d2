import dataclasses
import gc
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch

from rme_models import load_estimator
from rme_models.filter_net import tables
from rme_models.filter_net.estimator import FilterEstimator
from rme_models.filter_net.squares import GRID, LOWEST, STEP
from rme_models.filter_net.tables import Tables
from rme_models.filter_net.walls import MARGINS, free_quarters, unsure_cells
from rme_models.networks.saved import load_network
from rme_models.networks.walls import patches
from rme_models.registry import SHIPPED_FOLDER
from rme_models.training.settings import EstimatorTraining
from rme_models.training.trainer import train_estimator
from tests.helpers import run_python
from uavradio_env import ENV_ID, draw_samples, open_maps, read_samples, simulate_signal
from uavradio_env.devices import HOST
from uavradio_env.estimation.estimate import estimate_errors

HARD = "urban,layouts=3,maps_per_layout=4,placement=anywhere,power_std_db=6,shadowing_db=3"


@pytest.fixture(scope="module")
def estimator():
    return load_estimator("filter-net")


@pytest.fixture(scope="module")
def pool():
    return list(open_maps("urban,layouts=3,maps_per_layout=8", "test"))


def estimates(estimator, maps, sampler, count=50, noise_db=0.0, first=None):
    for seed, truth in enumerate(maps):
        cells = draw_samples(sampler, truth, count, seed)[:first]
        values = read_samples(truth, cells, noise_db, seed)
        yield truth, estimator.estimate(truth.blocked, cells, values)


def pooled(pairs):
    return np.sqrt(np.mean([estimate_errors(one.mean, truth)[0] ** 2 for truth, one in pairs]))


@pytest.mark.parametrize(("sampler", "limit"), [("st-tbs", 0.052), ("random", 0.028)])
def test_it_meets_its_figures_on_radiomapseer_maps(estimator, radiomapseer_maps, sampler, limit):
    pairs = list(estimates(estimator, radiomapseer_maps * 2, sampler))
    inside = [(abs(e.mean - m.signal) <= 1.645 * e.std)[~m.blocked].mean() for m, e in pairs]
    assert pooled(pairs) < limit
    assert 0.85 < np.mean(inside) < 0.95


def test_it_finds_the_transmitter_and_says_how_sure_it_is(estimator, pool):
    for truth, found in estimates(estimator, pool[::4], "random"):
        chances, (transmitter,) = found.transmitter_chances, truth.transmitters
        apart = np.hypot(*(np.indices(truth.shape).T - transmitter).T)
        assert np.hypot(*(transmitter - found.transmitter)) < 6
        assert chances.sum() == pytest.approx(1, abs=1e-4)
        assert chances[apart < 10].sum() > 0.9
        assert estimator.estimate(truth.blocked, [], []).transmitter_chances[apart < 10].sum() < 0.1


def test_it_serves_unknown_power_shadowing_and_noise(estimator):
    maps = list(open_maps(HARD, "test"))
    own, other = (
        list(estimates(one, maps, "random", 20, noise_db=2))
        for one in (estimator, load_estimator("urban-net"))
    )
    assert pooled(own) < 0.9 * pooled(other)
    assert np.median([np.hypot(*(m.transmitters[0] - e.transmitter)) for m, e in own]) < 15


@pytest.mark.parametrize("sampler", ["st-tbs", "l-tbs", "patterned", "random"])
def test_more_readings_lower_the_error(estimator, pool, sampler):
    errors = [pooled(estimates(estimator, pool, sampler, 150, first=n)) for n in (0, 6, 30, 150)]
    assert errors == sorted(errors, reverse=True)


def test_a_reading_beside_a_wall_shows_whether_the_walls_lie_off_the_mask(estimator, urban_maps):
    offset = urban_maps[0]
    flush = dataclasses.replace(
        offset, signal=simulate_signal(offset.blocked, offset.transmitters[0])
    )
    disputed = np.argwhere((offset.signal == 0) & (flush.signal > 0.2))[::40][:5]
    cells = np.concatenate([draw_samples("random", offset, 45, 0), disputed])
    usual, other = (
        estimate_errors(estimator.estimate(m.blocked, cells, read_samples(m, cells)).mean, m)[0]
        for m in (offset, flush)
    )
    assert other < 1.1 * usual


def test_a_reading_at_a_time_gives_what_all_at_once_give(estimator, urban_maps):
    env = gym.make(ENV_ID, maps=urban_maps[0], samples=70)
    env.reset(seed=0)
    env.action_space.seed(0)
    while not env.step(env.action_space.sample())[2]:
        pass
    survey, flown = env.unwrapped.survey, env.unwrapped.estimate
    whole = estimator.estimate(survey.site, survey.cells, survey.values)
    assert env.unwrapped.estimator_name == estimator.name
    np.testing.assert_allclose(flown.mean, whole.mean, atol=2e-3)
    assert np.abs(np.subtract(flown.transmitter, whole.transmitter)).max() <= 1


@pytest.mark.parametrize("count", [0, 1, 12, 70])
def test_the_kernels_and_torch_give_the_same_posterior_and_field(urban_maps, small_maps, count):
    beliefs = [load_estimator("filter-net", device).belief(2) for device in ("cpu", "cpu:0")]
    envs, maps = np.arange(2), [urban_maps[0], small_maps[0]]
    for belief in beliefs:
        belief.reset(envs, [truth.site for truth in maps])
        for env, truth in enumerate(maps):
            cells = draw_samples("st-tbs", truth, count, 0)
            belief.update(np.full(count, env), cells, read_samples(truth, cells, 1.0, 0))
    for compiled, plain in zip(*(belief.predict(envs) for belief in beliefs), strict=True):
        np.testing.assert_allclose(compiled.square_chances, plain.square_chances, 0.05, 1e-6)
        np.testing.assert_allclose(compiled.field, plain.field, atol=3e-3)
        np.testing.assert_allclose(compiled.field_std, plain.field_std, atol=3e-3)


def test_the_kernel_and_torch_place_the_same_walls(estimator, urban_maps):
    site, network = urban_maps[0].site, load_network(SHIPPED_FOLDER / "filter-net")
    cells = unsure_cells(free_quarters(site.blocked))
    logits = network.outline(torch.from_numpy(patches(site.blocked, cells, MARGINS)).float())
    found = estimator.scene(site).walls.offset.openness().take(cells)
    np.testing.assert_allclose(found, logits[:, 0].sigmoid().detach(), atol=1e-4)


def test_threads_change_no_reward(tmp_path):
    program = """
        import zlib

        import gymnasium as gym
        import numpy as np

        maps = "urban,layouts=1,maps_per_layout=2"
        env = gym.make_vec("uavradio_env:UAVRadioMap-v0", 130, maps=maps, samples=2)
        env.reset(seed=0)
        steps = [env.step(np.full(130, action)) for action in (20, 21, 22, 23)]
        print(np.count_nonzero(steps[0][1]) > 50, zlib.crc32(np.array([one[1] for one in steps])))
    """
    one, three = (run_python(program, tmp_path, OMP_NUM_THREADS=count) for count in "13")
    assert one == three
    assert one.startswith("True")


def test_weights_of_another_shape_are_refused(estimator):
    for key in ("likelihood.network.head.bias", "outline.hidden.0.weight"):
        for weights in (estimator.weights | {key: estimator.weights[key][:-1]}, {}):
            with pytest.raises(ValueError, match="does not belong"):
                FilterEstimator(weights, "mine")


def shares(seed):
    built = np.random.default_rng(seed).random((GRID // 4, GRID // 4)) < 0.2
    return np.kron(~built, np.full((4, 4), 252)).astype(np.uint8)


def test_a_table_in_the_open_is_the_propagation_model():
    store = Tables(HOST, 17)
    table = store.table(np.full((GRID, GRID), 252, np.uint8), 4.0)
    ((field,),) = store.fields([table.number], np.array([[10 * GRID + 20]]))
    in_sight = store.store[10 * GRID + 20]
    expected = simulate_signal(np.zeros((GRID, GRID)), (10, 20), 4.0).ravel()
    assert np.sort(np.abs(LOWEST + STEP * field - expected))[-2] < STEP  # but for its own square
    assert np.abs(field - in_sight.astype(int)).max() <= 1


def test_a_full_store_gives_the_same_fields():
    small, large = Tables(HOST, 16.25), Tables(HOST, 32)  # the first has room for 64
    rng = np.random.default_rng(0)
    for _ in range(30):
        seeds, squares = rng.integers(4, size=3), rng.integers(40, size=(3, 8)) * 101
        found = [
            one.fields([one.table(shares(s), 4.0).number for s in seeds], squares)
            for one in (small, large)
        ]
        assert np.array_equal(*found)
    assert large.simulated <= 4 * 40 < small.simulated


def test_layouts_that_never_return_give_their_rows_back():
    store, used = Tables(HOST, 32, kept_layouts=2), set()
    for seed in range(12):
        table = store.table(shares(seed), 4.0)
        used |= set(store.rows(np.array([table.number]), np.arange(5)[None] * 700)[0].tolist())
        del table
        gc.collect(0)
    assert len(used) <= 3 * 5


def test_a_copy_of_a_belief_shares_the_tables(estimator, urban_maps):
    belief, env = estimator.belief(1), np.zeros(1, int)
    belief.reset(env, [urban_maps[0].site])
    belief.update(env, np.array([[5, 5]]), np.array([0.3]))
    copied = pickle.loads(pickle.dumps(belief))
    assert copied._belief.tables[0] is belief._belief.tables[0]
    np.testing.assert_array_equal(copied.predict(env)[0].mean, belief.predict(env)[0].mean)


def test_a_cap_that_is_no_size_is_refused(monkeypatch):
    for cap in ("1", "lots"):
        monkeypatch.setenv("UAVRADIO_TABLE_MB", cap)
        with pytest.raises(ValueError, match="UAVRADIO_TABLE_MB"):
            tables.tables_on.__wrapped__(HOST)


def test_training_moves_every_part_and_lowers_the_error(tmp_path, undrawn):
    maps = "urban,layouts=1,maps_per_layout=200,size=128"
    settings = EstimatorTraining(
        tmp_path, "filter-net", maps=(maps,), samples=(20, 20), batch_size=4, validation_maps=1
    )
    runs = [
        dataclasses.replace(settings, out=tmp_path / str(n), steps=n, learning_rate=0.01)
        for n in (1, 90)
    ]
    for run in runs:
        train_estimator(run, quiet=True)
    first, last = (load_estimator(run.out) for run in runs)
    parts = [load_network(run.out).children() for run in runs]
    for one, other in zip(*parts, strict=True):
        moved = map(torch.nn.utils.parameters_to_vector, (one.parameters(), other.parameters()))
        assert torch.sub(*moved).abs().max() > 0.02  # ten times what decay alone would do

    def error(estimator):
        pairs = []
        for seed, truth in enumerate(open_maps(maps, "test")[:8]):
            cells = draw_samples("random", truth, 20, seed)
            pairs.append((truth, estimator.estimate(truth.site, cells, read_samples(truth, cells))))
        return pooled(pairs)

    assert error(last) < 0.9 * error(first)
