"""Reinforcement learning with Stable-Baselines3.

`train-policy` steps 64 environments as one batch for the PPOs, and otherwise 16. It reuses cities,
and each seed begins on layouts of its own. At each checkpoint it flies the same episodes of the val
split, on eight layouts if they have enough maps.

**The PPOs that choose places** fly the environment's waypoints, and are paid its "log" reward. That
is undiscounted, because a discount makes them spend their readings early. Only `reading-ppo` has a
slight one, since its episodes are long. Such a policy flies any id, whatever its actions and
observation, and takes its likeliest choice.

- `waypoint-ppo` chooses among 16 directions at 0.6, 1 or 1.5 strides. It sees one row of numbers
  for each direction, and its network treats all directions alike. In a volume, each direction also
  has a short stride in the next layer up, and down.
- `posterior-ppo` also sees where the transmitter may be and where error is expected. It chooses
  among 0.3, 1 and 2.1 strides, clear of the edges of walls and shadows. It needs a posterior on 64
  squares along the map's longer side, as `filter-net` gives. Training refuses any other estimator,
  and in flight the policy then runs `filter-net` itself.
- `reading-ppo` sees the nearest reading in place of an estimate, and an occupancy grid of where
  transmitters may stand. A greedy rule scores each choice on that grid, and the network learns what
  to add to the score.

**The three over legs** centre the map on the UAV at two scales, turn it to face each direction, and
apply one small CNN to all four views. Their discount is 0.9 or 0.8, because a reading's reward
arrives at once and varies greatly between maps. In flight they draw their actions as in training,
because the likeliest can trap them in a loop. The option `deterministic` changes that. Their
policy, `agents.learning.policy.SurveyPolicy`, also works in your own script.

All but `posterior-ppo` and `reading-ppo` train on volumes, and `sac` does so only by waypoints. A
policy that learnt on maps flies only maps, and one that learnt on volumes only volumes. One that
chooses legs or velocities does not fly waypoints.

Where the environment's estimator is "default", a stored policy reads the estimator that it learnt
from, with the same weights, and runs it itself. The rewards stay the environment's. On maps that
its estimator does not fit, it reads `family-net`. It warns whenever it is shown another estimator
than it learnt from.
"""
