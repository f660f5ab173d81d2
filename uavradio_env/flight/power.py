"""The power that a rotary-wing UAV draws, and what each part of a survey therefore costs.

The model is of steady, level flight. We add the work against gravity in a climb, and charge a
descent as hovering. Take-off, landing, acceleration, wind and the radio's own power are left out.
With the default arguments:

| Part | Power | Cost |
| --- | --- | --- |
| Level flight | 126 W | 12.6 J a metre |
| Climbing | 228 W | 76 J a metre |
| Descending | 168 W | 56 J a metre |
| Taking a reading | 168 W | 337 J each |

```python
import gymnasium as gym
from uavradio_env.flight.power import RotaryWing
from uavradio_env.flight.ways import CheapestWays

print(RotaryWing(weight_n=40).power_w(speed_m_s=[0, 10, 20]))
env = gym.make("UAVRadioMap3D-v1")
env.reset(seed=0)
survey = env.unwrapped.survey
print(survey.rules.costs.of_move(level_m=100, rise_m=25))
ways = CheapestWays(survey, goal=survey.path[0])
print(ways.energy_j[survey.position], ways.path_from(survey.position))
```
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class RotaryWing:
    """The model of Y. Zeng, J. Xu and R. Zhang, "Energy Minimization for Wireless Communication
    With Rotary-Wing UAV", IEEE Transactions on Wireless Communications 18(4), 2019.

    With the usual constants, which are the defaults, hovering takes 168.5 W and 10 m/s 126.0 W.
    """

    weight_n: float = 20.0  # W
    air_density_kg_m3: float = 1.225  # rho
    rotor_area_m2: float = 0.503  # A
    tip_speed_m_s: float = 120.0  # U
    solidity: float = 0.05  # s
    profile_drag: float = 0.012  # delta
    induced_correction: float = 0.1  # k
    fuselage_drag: float = 0.6  # d0

    def power_w(self, speed_m_s: ArrayLike = 0.0, climb_m_s: ArrayLike = 0.0) -> np.ndarray:
        """P0 (1 + 3 V² / U²) + Pi sqrt(sqrt(1 + x²) - x) + d0 rho s A V³ / 2 + W max(climb, 0).

        V is the level speed, x = V² / (2 v0²), v0² = W / (2 rho A), P0 = delta rho s A U³ / 8 and
        Pi = (1 + k) W v0. The paper's flight is level. The last term is the work against gravity,
        and a descent wins none of it back.
        """
        speed, air_kg_m = np.abs(speed_m_s), self.air_density_kg_m3 * self.rotor_area_m2
        induced_m_s = math.sqrt(self.weight_n / (2 * air_kg_m))
        x = (speed / induced_m_s) ** 2 / 2
        tip, blades_kg_m = self.tip_speed_m_s, self.solidity * air_kg_m
        profile = self.profile_drag / 8 * blades_kg_m * tip * (tip**2 + 3 * speed**2)
        induced = (1 + self.induced_correction) * self.weight_n * induced_m_s
        parasite = self.fuselage_drag * blades_kg_m * speed**3 / 2
        lifting = self.weight_n * np.maximum(climb_m_s, 0)
        return profile + induced / np.sqrt(np.hypot(1, x) + x) + parasite + lifting

    def costs(self, speed_m_s: float, climb_m_s: float, hover_s: float) -> "EnergyCosts":
        """For a UAV that flies level, climbs and descends straight, and hovers for each sample."""
        level, climb, hover = self.power_w([speed_m_s, 0, 0], [0, climb_m_s, 0]).tolist()
        return EnergyCosts(level / speed_m_s, climb / climb_m_s, hover / climb_m_s, hover * hover_s)


class EnergyCosts(NamedTuple):
    level_j_m: float
    climb_j_m: float
    descent_j_m: float
    sample_j: float

    def of_move(self, level_m: ArrayLike, rise_m: ArrayLike = 0.0) -> np.ndarray:
        """The joules for these metres of level flight, and of climb, or descent if negative."""
        vertical = np.maximum(
            np.multiply(rise_m, self.climb_j_m), np.multiply(rise_m, -self.descent_j_m)
        )
        return np.multiply(level_m, self.level_j_m) + vertical
