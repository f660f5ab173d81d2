"""`accurate` on volumes: a finer filter, the whole propagation model, and a full kriging.

It runs `volume-net`'s filter, with the earlier weights that it was trained beside, over 65,536
candidates, forwards and backwards through up to 256 readings. It runs `simulate_volume`'s model
from up to 96 transmitters drawn from the result, and weighs them again. Then it kriges what is
left, with a learnt covariance that also follows the bearing from the transmitter. It uses up to
1,024 readings, evenly spaced in time, and above four layers it takes fewer draws and readings.

A transmitter beyond the edge is taken for one at the rim, so as far as the posterior lies there,
`gp` is mixed in. The weights are named `accurate-volumes`, and have the limits of `volume-net`.
"""
