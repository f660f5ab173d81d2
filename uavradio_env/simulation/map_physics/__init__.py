"""Propagation models for a map at one height, among the buildings or from a mast.

They are the values of the option `physics` of "urban":

- "dominant-path" takes the one path that loses least, like RadioMapSeer's DPM. Its scale is −124 to
  −24.84 dBm.
- "multipath" reflects rays off the walls up to four times and diffracts them up to twice, like
  RadioMapSeer's IRT. A cell hears its strongest ray, or nothing. Its scale is −174.84 to
  −24.84 dBm.
- "diffraction" passes the same rays from corner to corner up to four times, with no reflection,
  like RayVerse. Each corner has a random gain. Its scale is −205.84 to −24.84 dBm.
- "masts" has transmitters about 15 m above the median roof, like macrocells in WinProp or Sionna
  RT. Their shadows depend on roof heights that the map does not show. Drawn constants take shadows
  from mild to silent, and may add echoes and a ray tracer's speckle. Its scale is −144.84 to
  −44.84 dBm.
- "any" is for training. Each layout and map draws its own options, so it takes only `size`,
  `layouts` and `maps_per_layout`. About 41% of its maps are "masts" with 1 to 10 transmitters, 25%
  "dominant-path" with 1 to 4, 21% "diffraction" and 13% "multipath". Walls are offset only at
  `size=256`, on about a third of the layouts.

Rays run in the plane, their phases are ignored, and no wall lets any through. Only "dominant-path"
and "diffraction" are fitted to another program's maps. `multipath.py` and `masts.py` have the
equations, and `physics.py` and `mast_physics.py` the constants' ranges.
"""
