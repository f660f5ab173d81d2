"""`UAVRadioMap3D-v0`, alone and batched."""

from typing import Any

from uavradio_env.envs.single import SurveyEnv
from uavradio_env.envs.vector import SurveyVectorEnv
from uavradio_env.presets import VOLUME


class VolumeSurveyEnv(SurveyEnv):
    """A UAV on a battery maps the signal at several heights over a city.

    ## Description
    The truth is a `RadioVolume`, and cells are [layer, row, col], with layer 0 the lowest. The UAV
    stays `clearance_m` above every roof and under `ceiling_m`. Cells that it may not enter are
    mapped all the same, unless they are inside a building. What is not said here is as in
    `SurveyEnv`.

    ## Action space
    `Discrete(52)`. Actions 0 to 47 are the level legs of `SurveyEnv`. 48 climbs one layer and 49
    descends one. 50 and 51 do the same, and then measure.

    The battery pays for level flight at `speed_m_s`, for climbs and descents at `climb_m_s`, and
    for `hover_s` at each sample, by `uavradio_env.flight.power.RotaryWing`. By default that is
    12.6 J a metre level, 76 J a metre up, 56 J a metre down and 337 J a sample. An action that
    cannot move the UAV costs one cell of level flight. A sample's joules are always kept in hand.

    ## Observation space
    It is the same for any number of layers, so a policy can fly other volumes than it learnt on.
    - `rss` (1,) and `state` (12,), as in `SurveyEnv`. The range is the level flight that the
      battery would buy, and the heading is all 0 after a climb or descent.
    - `height` (6,): the layer as a share of all; the altitude / 100 m; the metres to the next
      layer up and down / 100, or 0 if there is none; and 1 for each of those two that is free.
    - `map` uint8 (11, 64, 64). 0: where the UAV may not go in its own layer. 1: the samples of all
      layers, as 64 + 191 * value. 2: position. 3 and 4: the roofs' and the samples' heights, as
      128 + the metres above the UAV. 5 and 6: 255 * the estimate, and 1,020 * its standard
      deviation, in the UAV's layer. 7 and 8: their means over the layers below. 9 and 10: over
      those above. Where there are no such layers they are 0. Without an estimator, 5 to 10 are
      absent.
    - With `observation="vector"`, `samples` (5 * samples,) replaces `map`. In it, and in `home`
      and `teammates`, each place begins with the layer's share.

    ## Starting state
    A free cell of the lowest layer that has one, with a full battery: the take-off is not charged.
    `reset(options={"start": (layer, row, col)})` sets any other.

    ## Episode end
    `terminated` when the samples are spent, or the battery cannot pay for a cell and a sample.

    ## Information
    It adds `altitude_m`, `time_s`, `energy_j` (spent) and `energy_left_j`. `position` is
    [layer, row, col]. `error` is the RMSE over the free cells of all layers.

    ## Arguments
    `battery_j` (40,000) replaces `range_m`. There are also `weight_n`, `speed_m_s`, `climb_m_s`,
    `hover_s`, `clearance_m` and `ceiling_m`, and `maps` is "city". docs/three-dimensions.md has
    them as a table.

    ## Version history
    - v1: the UAV must find the transmitter, with `objective="locate,cap_m=50"`, 16 samples and
      18,000 J. It has the interface of `SurveyEnv`'s v1, and an action's third part changes the
      layer.
    - v0: the first, which the sections above describe.
    """

    def __init__(self, task: str = VOLUME, **arguments: Any) -> None:
        super().__init__(task=task, **arguments)


class VolumeSurveyVectorEnv(SurveyVectorEnv):
    def __init__(self, num_envs: int = 1, task: str = VOLUME, **arguments: Any) -> None:
        super().__init__(num_envs, task=task, **arguments)
