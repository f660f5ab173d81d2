"""The posterior over a transmitter's position, for `reconstruct` and `plan` alike.

Each place on and round the site is judged by how well a transmitter there explains the readings at
all heights. Its power, path loss, antenna pattern and mast height are unknown, and are integrated
out. So are the buildings' shadows and any step in level between heights. A reading over 6 dB below
its neighbours is left out as a fade. Fixes with no service count where the signal faded out, and
not beside strong readings.

The 90% credible region is widened by 8% of the flight's span, for what that model lacks. Where
roofs have heights, it also takes in the place that `volume-net` finds. If the best place is far
from the strongest readings, or amid weak ones, buildings that are not on the map may have misled
it. The readings then get about half their weight, and the region is often several times as wide as
the flight. It is least reliable for a transmitter just outside the flight, among such buildings.
With `--mast`, the region is that prior, as the readings narrow it.

`reconstruct` says that the log cannot place the transmitter in these cases:

- The signal does not clearly fall away from one place, or the region reaches over half the flight's
  span.
- The place lies beyond the map's edge, or far from the strongest readings.
- The readings are too few, or not in decibels.
"""
