"""From a run's settings to the flights that it trains and is validated on."""

from rme_models.training.flights import Flights, FreshFlights, RecordedFlights
from rme_models.training.settings import EstimatorTraining
from uavradio_env import open_maps
from uavradio_env.maps.opening import open_validation
from uavradio_env.rollouts import Rollouts

Sources = tuple[list[Flights], dict[str, Flights]]


def open_flights(settings: EstimatorTraining) -> Sources:
    """The training sources, and the validation sources by the label that they are logged under."""
    maps = settings.maps or (() if settings.rollouts else ("urban",))
    fresh, fresh_held_out = _fresh(settings, maps) if maps else ([], {})
    recorded, recorded_held_out = _recorded(settings) if settings.rollouts else ([], {})
    return fresh + recorded, fresh_held_out | recorded_held_out


def _fresh(settings: EstimatorTraining, maps: tuple[str, ...]) -> Sources:
    most = settings.samples[1]
    sources = {name: open_maps(name, settings.split) for name in maps}
    training: list[Flights] = [
        FreshFlights(sources[name], settings.samplers, most, settings.noise_db) for name in maps
    ]
    held_out = open_validation(maps[0], sources[maps[0]])
    label = "train" if held_out is sources[maps[0]] else "val"
    # A network meant for one sampler must not be chosen by how it does on another.
    samplers = settings.samplers[:1] if len(set(settings.samplers)) == 1 else ("st-tbs", "random")
    return training, {
        f"{label}/{sampler}": FreshFlights(held_out, [sampler], most, 0.0) for sampler in samplers
    }


def _recorded(settings: EstimatorTraining) -> Sources:
    """A tenth of the layouts is held out, if there are ten."""
    episodes = Rollouts(*settings.rollouts)
    layouts = [episodes.layout(index) for index in range(len(episodes))]
    if not layouts:
        raise ValueError("The rollout files hold no episodes.")
    held_out = set(sorted(set(layouts))[9::10])
    kept = [index for index, layout in enumerate(layouts) if layout not in held_out]
    left = [index for index, layout in enumerate(layouts) if layout in held_out]
    label = "val/rollouts" if left else "train/rollouts"
    return [RecordedFlights(episodes, kept)], {label: RecordedFlights(episodes, left or kept)}
