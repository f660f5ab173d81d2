"""From a run's settings to the flights that it trains and is validated on."""

from rme_models.training.flights import Flights, FreshFlights, RecordedFlights
from rme_models.training.settings import EstimatorTraining
from uavradio_env import open_maps
from uavradio_env.maps.opening import open_validation
from uavradio_env.rollouts import Rollouts


def open_flights(settings: EstimatorTraining) -> tuple[list[Flights], dict[str, Flights]]:
    """The training sources, and the validation sources by the label that they are logged under."""
    return _recorded(settings) if settings.rollouts else _fresh(settings)


def _fresh(settings: EstimatorTraining) -> tuple[list[Flights], dict[str, Flights]]:
    most = settings.samples[1]
    sources = {name: open_maps(name, settings.split) for name in settings.maps}
    training: list[Flights] = [
        FreshFlights(sources[name], settings.samplers, most, settings.noise_db)
        for name in settings.maps
    ]
    held_out = open_validation(settings.maps[0], sources[settings.maps[0]])
    label = "train" if held_out is sources[settings.maps[0]] else "val"
    return training, {
        f"{label}/{sampler}": FreshFlights(held_out, [sampler], most, 0.0)
        for sampler in ("st-tbs", "random")
    }


def _recorded(settings: EstimatorTraining) -> tuple[list[Flights], dict[str, Flights]]:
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
