"""Agents that follow a rule. They read their UAV's `survey`.

The paper states neither of its walk's probabilities. Our `persistence` of 0.9 and `trigger` of 0.05
reproduce its kriging error and its ranking of the walks. In a volume, up and down are two more
directions and a layer is one move, so most of the battery goes on climbs.

A lawnmower's `width` and `length` are its patch's, across and along its `lanes`, as shares of the
map's. A spiral's `rings` run from `first` to `last`, as shares of the way from the middle to the
edge. A shape that is too long is cut where the range ends. On Sparse, Locate and Outage, each flies
the shape that had the least error of about a dozen, on 192 training maps. With another size of map
or range, a team or `return_home`, it fits itself to the range.

In a volume, a pattern rises evenly from the layer `bottom` to the layer `top`, and is flown
`passes` times. By default it rises as far as a fifth of its range pays for, and repeats only with
range to spare. `layer` keeps it to one layer. A route goes round a building or over it, whichever
takes fewer joules. Agents that plan first set aside the hovering for their readings, and take fewer
readings if that would need over 60% of the battery.
"""
