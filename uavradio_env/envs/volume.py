"""`UAVRadioMap3D-v0`, alone and batched."""

from typing import Any

from uavradio_env.envs.single import SurveyEnv
from uavradio_env.envs.vector import SurveyVectorEnv
from uavradio_env.presets import VOLUME


class VolumeSurveyEnv(SurveyEnv):
    """`UAVRadioMap3D-v1`: find a transmitter in a volume over a city, on a battery.

    ## Description

    The signal is known at 20, 30, 45 and 70 m above a city 512 m square, and cells are [layer, row,
    col]. The UAV stays 5 m above every roof. Its [battery][uavradio_env.flight.power] of 18,000 J
    pays for flying, climbing, and hovering at each of 16 readings. `info["error"]` is the metres by
    which the estimate misses the transmitter, height included, up to 50.

    `UAVRadioMap3D-v0` maps the same volumes instead, from 50 readings and 40,000 J. Its error is
    the RMSE over the free cells of all layers.

    ## Action space

    `Box(-1, 1, (3,))`: a [waypoint][uavradio_env.flight.places] down and to the right, and a change
    of layer.

    The `-v0` has `Discrete(52)`. Actions 0 to 47 are the level legs of `UAVRadioMap-v0`. 48 climbs
    one layer and 49 descends one. 50 and 51 do the same and then take a reading.

    ## Observation space

    `Box(-3, 3, (60,))`: the [features][uavradio_env.envs.features], with four entries about height.
    The `-v0` has [pictures][uavradio_env.envs.volume_picture] of the layers. Neither depends on the
    number of layers, so a policy can fly other volumes than it learnt on.

    ## Rewards

    An episode's rewards add up to the drop in log(1 + error / 10 m). On the `-v0`, the reward is
    100 times the drop in the RMSE.

    ## Starting state

    The UAV starts with a full battery, on a random free cell of the lowest layer that has one.
    `reset(options={"start": (layer, row, col)})` sets another.

    ## Episode end

    The episode is `terminated` when the readings are spent, or when the battery cannot pay for one
    more cell and one more reading.

    ## Information

    `info` adds `altitude_m`, `time_s`, `energy_j` (spent) and `energy_left_j`. `range_left_m` is
    the level flight that the battery would still buy.

    ## Arguments

    `battery_j` replaces `range_m`. `weight_n`, `speed_m_s`, `climb_m_s`, `hover_s`, `clearance_m`
    and `ceiling_m` set [the airspace][uavradio_env.flight.airspace] and the costs. `maps` is any
    source of volumes.

    ## Version history

    - v1: finding the transmitter, by waypoints. Heeding the readings and climbing both help.
    - v0: mapping the volume, by legs. In commands, `--task 3d` means this id, except in the suite.
    """

    default_task = VOLUME


class VolumeSurveyVectorEnv(SurveyVectorEnv):
    def __init__(self, num_envs: int = 1, task: str = VOLUME, **arguments: Any) -> None:
        super().__init__(num_envs, task=task, **arguments)
