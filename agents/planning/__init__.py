"""Agents that search for the flight which leaves the least error.

`planner`, `coverage` and `oracle` are one class. `coverage` plans once, before the first reading.
`planner` plans again as it flies. `oracle` is told the transmitter's place, but it too must
convince the estimator by readings. `coverage` and `oracle` draw only from the shipped filters, so
the suite's references do not depend on the environment's estimator. Every search reduces the map to
about a thousand places, with the shortest ways between them.

**With few readings,** `StopSearch` anneals the places of the readings themselves. It asks how well
they would tell apart each two transmitters whose targets differ: in metres for Locate, in dB for
the map, and in cells that change sides for an outage. It allows for an unknown power and shadowing,
and avoids the edges of shadows. `planner` keeps some range in reserve, so it first finds the
transmitter's quarter and then closes in. `oracle` counts only the confusions of the true
transmitter, and uses this search on the paper's task too. Up to 16 stops are planned, and further
readings are spread between them. The weights were tuned on training maps.

**On the paper's task,** `RouteSearch` anneals a route whose evenly spaced readings explain the most
variance of a Gaussian field. `coverage` assumes an exponential covariance that is largest in the
middle of the map. `planner` adds how the maps of 64 likely transmitters disagree, and plans four
times. The less it knows, the more it weighs `coverage`'s covariance. Trusting the posterior more is
a risk: where the propagation model fits badly, the filter can be sure of the wrong place, and a
route that follows it never takes the readings that would show that.

**In a volume,** the same search runs over up to four layers. The covariance is how 64 of
`volume-net`'s transmitters disagree, plus the model's error in their shadows. `oracle` counts the
disagreement from the true transmitter's field, and needs `heights_m`.

**On Hunt,** `coverage` searches for the 48 places that leave the least mean distance to any free
cell. `planner` repeats that after every reading, with each square weighted by `family-net`'s chance
of a transmitter. `oracle` reads the open cell nearest to each transmitter, by the shortest tour.
Wherever the range pays for that tour no lone UAV can do better, so here it is a true bound.

**On a measured map,** `planner` draws its transmitters from `open-field`, and `oracle` is that
planner told the mast, where the map states one.

In a team, each UAV weighs its own share of the ground most. A seeded flight repeats in every
process, but on another kind of processor rounding may send a search another way.
"""
