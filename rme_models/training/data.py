"""From a run's settings to the flights that it trains and is measured on."""

from typing import NamedTuple

from rme_models.training.flights import Flights, FreshFlights, RecordedFlights
from rme_models.training.settings import EstimatorTraining
from uavradio_env.maps.opening import open_training, open_validation
from uavradio_env.rollouts import Rollouts


class Monitored(NamedTuple):
    """One kind of flight, over a training source's maps and over those held out from it."""

    source: int
    training: Flights
    held_out: Flights | None


def open_flights(settings: EstimatorTraining) -> tuple[list[Flights], dict[str, Monitored]]:
    """The training sources, and what is measured, by the label that it is logged under."""
    names = settings.maps or (() if settings.rollouts else ("urban",))
    maps = {name: open_training(name, settings.split) for name in names}
    most, monitored = settings.samples[1], {}
    sources: list[Flights] = [
        FreshFlights(maps[name], settings.samplers, most, settings.noise_db) for name in names
    ]
    if names:
        training = maps[names[0]]
        held_out = open_validation(names[0], training)
        # A network meant for one sampler must not be chosen by how it does on another.
        is_single = len(set(settings.samplers)) == 1
        for sampler in settings.samplers[:1] if is_single else ("st-tbs", "random"):
            seen, unseen = (FreshFlights(one, [sampler], most, 0.0) for one in (training, held_out))
            monitored[sampler] = Monitored(0, seen, None if held_out is training else unseen)
    if settings.rollouts:
        monitored["rollouts"] = Monitored(len(sources), *_recorded(settings))
        sources.append(monitored["rollouts"].training)
    return sources, monitored


def _recorded(settings: EstimatorTraining) -> tuple[Flights, Flights | None]:
    """The recorded flights to train on, and those of every tenth layout, which are held out."""
    episodes = Rollouts(*settings.rollouts)
    layouts = [episodes.layout(index) for index in range(len(episodes))]
    if not layouts:
        raise ValueError("The rollout files hold no episodes.")
    held_out = set(sorted(set(layouts))[9::10])
    kept = [index for index, layout in enumerate(layouts) if layout not in held_out]
    left = [index for index, layout in enumerate(layouts) if layout in held_out]
    return RecordedFlights(episodes, kept), RecordedFlights(episodes, left) if left else None
