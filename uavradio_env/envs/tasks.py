"""The tasks on maps beyond the paper's. Each is `SurveyEnv` with a preset, and with its manual."""

from uavradio_env.envs.single import SurveyEnv
from uavradio_env.presets import HUNT, LOCATE, MEASURED


class LocateEnv(SurveyEnv):
    """`UAVRadioLocate-v1`: find a transmitter from 12 noisy readings.

    ## Description

    One transmitter stands anywhere in a city 256 m square. Its power varies by 6 dB between maps,
    and the signal has 2 dB of shadowing. The UAV has 600 m of flight, and its readings have 2 dB of
    noise. An estimator places the transmitter from them, and `info["error"]` is the metres by which
    it misses.

    ## Action space

    `Box(-1, 1, (2,))`: an offset in rows and columns, where negative is up or left. The UAV
    flies the shortest way to that place and takes a reading. An offset of 0.5 is the distance that
    would spend the range and the readings together.
    [`uavradio_env.flight.places`][] has the exact rule.

    ## Observation space

    `Box(-3, 3, (56,))`: the UAV's position and budgets, its latest readings, and the directions in
    which the estimate expects the transmitter and the most error. [`uavradio_env.envs.features`][]
    lists the entries.

    ## Rewards

    An episode's rewards add up to the drop in log(1 + error / 10 m).

    ## Starting state

    A map is drawn from `maps`, and the UAV starts on a random free cell.

    ## Episode end

    The episode is `terminated` when the readings or the range are spent.

    ## Arguments

    It takes every argument of [`Settings`][uavradio_env.envs.settings.Settings].
    `objective="locate,cap_m=50"` caps the miss. Other maps must state their `transmitters`.

    ## Version history

    - v1: flown by waypoints, with `observation="features"`, `reward="log"` and `reuse_cities=True`.
    - v0: the same test episodes, with the actions, observations and reward of `UAVRadioMap-v0`. Its
      observation adds [`transmitter`][uavradio_env.envs.bearing].
    """

    default_task = LOCATE


class SparseEnv(SurveyEnv):
    """`UAVRadioMapSparse-v1`: map a large city from only 10 readings.

    ## Description

    One transmitter stands anywhere in a city 512 m square. Its power varies by 6 dB between maps,
    and the signal has 2 dB of shadowing. The UAV has 1,200 m of flight, and its readings have 1 dB
    of noise. `info["error"]` is the estimate's RMSE over free cells, on the [0, 1] scale.

    ## Action space

    `Box(-1, 1, (2,))`: an offset in rows and columns, where negative is up or left. The UAV
    flies the shortest way to that place and takes a reading. An offset of 0.5 is the distance that
    would spend the range and the readings together.
    [`uavradio_env.flight.places`][] has the exact rule.

    ## Observation space

    `Box(-3, 3, (56,))`: the UAV's position and budgets, its latest readings, and the directions in
    which the estimate expects the transmitter and the most error. [`uavradio_env.envs.features`][]
    lists the entries.

    ## Rewards

    An episode's rewards add up to the drop in log(1 + error / 0.01).

    ## Starting state

    A map is drawn from `maps`, and the UAV starts on a random free cell.

    ## Episode end

    The episode is `terminated` when the readings or the range are spent.

    ## Arguments

    It takes every argument of [`Settings`][uavradio_env.envs.settings.Settings].

    ## Version history

    - v1: flown by waypoints, with `observation="features"`, `reward="log"` and `reuse_cities=True`.
    - v0: the same test episodes, with the actions, observations and reward of `UAVRadioMap-v0`.
    """

    default_task = "sparse"


class OutageEnv(SurveyEnv):
    """`UAVRadioOutage-v1`: find the holes in a transmitter's coverage.

    ## Description

    A cell is in outage if its signal is below −90 dBm. `info["error"]` is the share of free cells
    that the estimate puts on the wrong side of that threshold. The maps and budgets are those of
    `UAVRadioMapSparse-v1`: 10 readings and 1,200 m over a city 512 m square.

    ## Action space

    `Box(-1, 1, (2,))`: an offset in rows and columns, where negative is up or left. The UAV
    flies the shortest way to that place and takes a reading. An offset of 0.5 is the distance that
    would spend the range and the readings together.
    [`uavradio_env.flight.places`][] has the exact rule.

    ## Observation space

    `Box(-3, 3, (56,))`: the UAV's position and budgets, its latest readings, and the directions in
    which the estimate expects the transmitter and the most error. [`uavradio_env.envs.features`][]
    lists the entries.

    ## Rewards

    An episode's rewards add up to the drop in log(1 + error / 0.01).

    ## Starting state

    A map is drawn from `maps`, and the UAV starts on a random free cell.

    ## Episode end

    The episode is `terminated` when the readings or the range are spent.

    ## Arguments

    It takes every argument of [`Settings`][uavradio_env.envs.settings.Settings].
    `objective="outage,threshold_dbm=-100"` moves the threshold, which otherwise [follows the maps'
    scale][uavradio_env.objectives.outage.Outage].

    ## Version history

    - v1: flown by waypoints, with `observation="features"`, `reward="log"` and `reuse_cities=True`.
    - v0: the same test episodes, with the actions, observations and reward of `UAVRadioMap-v0`.
    """

    default_task = "outage"


class HuntEnv(SurveyEnv):
    """`UAVRadioHunt-v0`: reach each of several transmitters, as one hunts interference.

    ## Description

    Two to four transmitters stand anywhere in a city 256 m square, and their powers add. The UAV
    has 48 readings with 1 dB of noise, and 1,200 m of flight. It is told neither how many
    transmitters there are nor when it has reached one.

    `info["error"]` is the mean, over the transmitters, of the metres to the nearest reading, capped
    at 50 m. So no estimator stands between an agent and its score, and by default none runs.

    ## Action space

    `Box(-1, 1, (2,))`: an offset in rows and columns, where negative is up or left. The UAV
    flies the shortest way to that place and takes a reading. An offset of 0.5 is the distance that
    would spend the range and the readings together.
    [`uavradio_env.flight.places`][] has the exact rule.

    ## Observation space

    `Box(-3, 3, (90,))`: the 56 [features][uavradio_env.envs.features] of the other tasks, which
    here show the ground that is still unread, and then 34 entries about [the recent
    readings][uavradio_env.envs.reading_features].

    ## Rewards

    The reward is the drop in log(1 + error / 10 m).

    ## Starting state

    A map is drawn from `maps`, and the UAV starts on a random free cell.

    ## Episode end

    The episode is `terminated` when the readings or the range are spent.

    ## Arguments

    It takes every argument of [`Settings`][uavradio_env.envs.settings.Settings].
    `objective="hunt,cap_m=100"` changes the cap. With `estimator="family-net"`, the features also
    show where that estimator expects transmitters.

    ## Version history

    - v0: the first version.
    """

    default_task = HUNT


class MeasuredEnv(SurveyEnv):
    """`UAVRadioMapMeasured-v0`: map a site from readings that real radios took.

    ## Description

    The maps come from the campaigns of the Universitetet i Agder and of the University of Utah's
    POWDER testbed. A map is known only in some cells, and a reading is one of that cell's real
    readings. The UAV has 24 readings and 120 cells of range. `info["error"]` is the RMSE against
    the known cells' means, on a scale of 100 dB.

    ## Action space

    `Box(-1, 1, (2,))`: an offset in rows and columns, where negative is up or left. The UAV
    flies the shortest way to that place and takes a reading. An offset of 0.5 is the distance that
    would spend the range and the readings together.
    [`uavradio_env.flight.places`][] has the exact rule. A
    place with no readings gives way to the nearest known cell.

    ## Observation space

    `Box(-3, 3, (56,))`: the UAV's position and budgets, its latest readings, and the directions in
    which the estimate expects the transmitter and the most error. [`uavradio_env.envs.features`][]
    lists the entries.

    ## Rewards

    An episode's rewards add up to the drop in log(1 + error / 0.01).

    ## Starting state

    A map is drawn from `maps`, and the UAV starts on a random free cell.

    ## Episode end

    The episode is `terminated` when the readings or the range are spent.

    ## Arguments

    It takes every argument of [`Settings`][uavradio_env.envs.settings.Settings].
    `transmitters_known=True` tells the estimator and the agent where the mast stands.

    ## Version history

    - v0: the first version.
    """

    default_task = MEASURED
