"""`UAVRadioMapContinuous-v0`, alone and batched."""

from uavradio_env.envs.dynamics import PointMass
from uavradio_env.envs.single import SurveyEnv
from uavradio_env.envs.vector import SurveyVectorEnv


class ContinuousSurveyEnv(SurveyEnv):
    """`UAVRadioMapContinuous-v0`: the paper's task for a UAV with momentum.

    ## Description

    The UAV is a point mass with a top speed and a largest acceleration, as in the paper's equations
    3 and 4. The named agents plan on cells and momentum cuts their corners, so they leave some
    range unused here.

    ## Action space

    `Box(-1, 1, (3,))`: the wanted velocity down and right, as shares of the top speed, and whether
    to take a reading (above 0). A step lasts as long as eight cells take at top speed. It costs the
    metres flown, and at least one cell.

    The UAV takes a velocity only if it could then brake to a stop in a straight line. Otherwise it
    slides along the wall or brakes, and `info["collided"]` is true.

    ## Observation space

    It is that of `UAVRadioMap-v0`, with `velocity` (2,) added as shares of the top speed.

    ## Rewards

    The reward is 100 times the drop in the estimate's RMSE over free cells.

    ## Starting state

    The UAV starts at rest, on a random free cell of a random map.

    ## Episode end

    The episode is `terminated` when the readings or the range are spent.

    ## Arguments

    `speed_m_s` (10) and `acceleration_m_s2` (4) replace `max_leg_m` and `turn_cost_m`. A reading is
    taken at the end of a step. With `sensor_hz` the sensor runs through the step instead, so
    readings lie at most speed / rate apart, give or take a cell. `task="locate"` gives another task
    momentum, and the commands take `--continuous`.

    ## Version history

    - v0: the first version.
    """

    dynamics = PointMass()


class ContinuousSurveyVectorEnv(SurveyVectorEnv):
    dynamics = PointMass()
