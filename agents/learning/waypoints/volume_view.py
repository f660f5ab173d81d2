"""The waypoint view in a volume: the UAV's own layer, and the layers above and below it."""

import math

import numpy as np

from agents.learning.waypoints import view
from agents.learning.waypoints.choices import RISES, SECTORS, STRIDES, Choices
from uavradio_env.envs.channels import ABOVE, BELOW, MEAN, OWN_LAYER, VIEW
from uavradio_env.flight.survey import Survey

OF_A_RING = [view.FREE, view.LEVEL, view.RING_STD, view.SAMPLES]  # in the layers above and below
OVERALL, PROBES = 7, 2
WIDTH = view.WIDTH + 2 * (view.PER_CHOICE + view.RINGS * len(OF_A_RING)) + OVERALL


def volume_view(survey: Survey, picture: np.ndarray, *_: object) -> tuple[Choices, np.ndarray]:
    """The choices, and float32 (SECTORS, WIDTH). Each row begins with its five choices."""
    choices = Choices(survey, horizon=STRIDES[-1] + 0.5)
    own, here, layers = survey.position[0], survey.position[1:], len(survey.blocked)
    pixel = max(survey.blocked.shape[1:]) / VIEW
    vertical = np.zeros((2, SECTORS, view.PER_CHOICE))
    around = np.zeros((2, SECTORS, view.RINGS * len(OF_A_RING)))
    overall = np.zeros((SECTORS, OVERALL))
    overall[:, -1] = math.log1p(max(survey.altitude_m or 0, 0)) - 3.5
    for side, (layer, moves, sampled) in choices.next_layers.items():
        # The slice brings that side's mean and standard deviation to the channels MEAN and STD.
        shown, cells = picture[(ABOVE, BELOW)[side] - MEAN :], choices.cells[:, side, None].copy()
        vertical[side] = view.choices_seen(shown, moves, sampled, here, pixel, cells)[:, 0]
        beyond = survey.cells[survey.cells[:, 0] * RISES[side] > own * RISES[side], 1:].copy()
        ground = survey.blocked[layer], choices.range_moves, view.probes(pixel, PROBES)
        rings = view.rings_seen(shown, moves, beyond, here, pixel, *ground)
        around[side] = rings.take(OF_A_RING, 2).reshape(SECTORS, -1)
        overall[:, side:-1:2] = (
            2 * (layers - 1 - own, own)[side] / layers,
            min(10 * choices.router.climbs[own, side] / max(choices.range_moves, 1), 3),
            3 * len(beyond) / survey.rules.samples / survey.rules.uavs,
        )
    level = view.view_from(survey, picture[OWN_LAYER - MEAN :], choices)
    return choices, np.concatenate([*vertical, level, *around, overall], 1, dtype=np.float32)
