import numpy as np
import pytest
from scipy import ndimage, stats

from agents import make_agent
from tests.helpers import bare_env, drawn_map, small_map
from uavradio_env import RadioMap, draw_samples
from uavradio_env.rollouts import record_episode
from uavradio_env.sampling.samplers import SAMPLERS

TOWN = small_map(3, (24, 30))
FLIGHTS, SAMPLES = 600, 6
NEED_ROADS = ("road-random", "ga-c", "ga-s")


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_samples_are_distinct_free_cells_fixed_by_the_seed(sampler):
    sampler += ",generations=1" * sampler.startswith("ga-")
    cells = draw_samples(sampler, TOWN, n=30, seed=1)
    assert len(np.unique(cells, axis=0)) == 30
    assert not TOWN.blocked[tuple(cells.T)].any()
    np.testing.assert_array_equal(cells, draw_samples(sampler, TOWN, n=30, seed=1))
    assert (cells != draw_samples(sampler, TOWN, n=30, seed=2)).any()
    assert draw_samples(sampler, TOWN, n=0).shape == (0, 2)


@pytest.mark.parametrize("sampler", [name for name in SAMPLERS if name not in NEED_ROADS])
def test_any_clutter_gives_as_many_distinct_free_cells_or_is_refused(sampler):
    rng = np.random.default_rng(0)
    for seed in range(40):
        blocked = rng.random(rng.integers(1, 20, 2)) < rng.uniform(0, 0.6)
        blocked[0, 0] = False
        regions, _ = ndimage.label(~blocked)
        room = (~blocked).sum() if sampler == "random" else np.bincount(regions[~blocked]).max()
        town, n = RadioMap(0.5 * ~blocked, blocked), int(rng.integers(1, min(room, 12) + 1))
        with pytest.raises(ValueError, match="too few"):
            draw_samples(sampler, town, int((~blocked).sum()) + 1, seed)
        cells = draw_samples(sampler, town, n, seed)
        assert len(np.unique(cells, axis=0)) == n
        assert ((cells >= 0) & (cells < blocked.shape)).all()
        assert not blocked[tuple(cells.T)].any()
        if sampler.endswith("-tbs"):
            assert len(set(regions[tuple(cells.T)])) == 1


@pytest.mark.parametrize("sampler", ["st-tbs", "l-tbs"])
def test_a_walk_never_starts_in_a_courtyard_that_is_too_small(sampler):
    yards = drawn_map("..#...", "..#...")
    assert all(draw_samples(sampler, yards, 6, seed)[:, 1].min() == 3 for seed in range(30))
    with pytest.raises(ValueError, match="too few"):
        draw_samples(sampler, yards, 7)


def test_bad_options_are_refused():
    with pytest.raises(ValueError, match="trigger"):
        draw_samples("st-tbs", TOWN, trigger=0)
    with pytest.raises(ValueError, match="st-tbs got an unexpected keyword argument 'interval'"):
        draw_samples("st-tbs", TOWN, interval=3)


def algorithm_1(name, rng, persistence=0.9, trigger=0.05, interval=5):
    """The paper's pseudocode, line for line."""
    free = [tuple(cell) for cell in np.argwhere(~TOWN.blocked).tolist()]
    current, free = free[rng.integers(len(free))], set(free)
    cells, previous, travelled = [], None, 0
    while len(cells) < SAMPLES:
        keeps = rng.random() < persistence and previous is not None
        move = previous if keeps else [(-1, 0), (1, 0), (0, -1), (0, 1)][rng.integers(4)]
        if (ahead := (current[0] + move[0], current[1] + move[1])) not in free:
            previous = None
            continue
        current, previous, travelled = ahead, move, travelled + 1
        due = rng.random() < trigger if name == "st-tbs" else travelled >= interval
        if due and current not in cells:
            cells, travelled = [*cells, current], 0
    return np.array(cells)


def by_agent(name, **options):
    env = bare_env(TOWN, samples=SAMPLES, range_m=1e6, observation="vector")
    agent = make_agent(name, env, seed=0, **options)
    return [record_episode(env, agent, seed).cells for seed in range(FLIGHTS)]


def least_p_value(flights, others):
    def features(cells):
        hops = np.diff(cells, axis=0)
        return np.abs(hops).sum(), (hops == 0).sum(), cells.std(0).sum(), *cells[0], *cells[-1]

    one, other = np.array([features(f) for f in flights]), np.array([features(f) for f in others])
    return stats.ks_2samp(one, other, method="asymp").pvalue.min()


@pytest.mark.parametrize(
    ("name", "options", "nearby"),
    [("st-tbs", {"trigger": 0.15}, {"trigger": 0.2}), ("l-tbs", {}, {"interval": 6})],
)
def test_the_sampler_the_agent_and_the_paper_draw_from_one_distribution(name, options, nearby):
    rng = np.random.default_rng(0)
    sampled = [draw_samples(name, TOWN, SAMPLES, seed, **options) for seed in range(FLIGHTS)]
    assert least_p_value(sampled, by_agent(name, **options)) > 0.002
    assert least_p_value(sampled, [algorithm_1(name, rng, **options) for _ in sampled]) > 0.002
    # The comparison is sharp enough to tell a slightly different walk.
    assert least_p_value(sampled, [algorithm_1(name, rng, **nearby) for _ in sampled]) < 0.002
