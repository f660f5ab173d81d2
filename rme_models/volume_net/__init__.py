"""`volume-net`: a filter over transmitters above a city, and the reward model of volumes.

It sees any site as 128 × 128 roofs. Its posterior covers 8,192 candidates: two heights over each of
64 × 64 points, on roofs and masts.

1. **Rays.** One fan of rays from a reading says how far its path to each candidate clears the
   roofs.
2. **The likelihood** mixes line of sight and shadow, both with heavy tails, and updates each
   candidate's own power by a Kalman step. A small network sets its coefficients, so that crowded
   readings count for less.
3. **The field** starts from the shadows of 16 drawn candidates, on 32 × 32 squares in each layer.
   They depend on the path's length inside buildings, and are kept in `filter-net`'s tables, under
   the same cap.
4. **The correction** is a Gaussian process whose variances and lengths a network reads from the
   errors at the readings. It uses up to 256 readings, evenly spaced in time, so with many more `gp`
   can do better. Where one isotropic transmitter does not explain the readings, the correction
   takes over.

It is told neither the transmitter's height nor its power, though it expects about 20 dBm until the
readings say otherwise. Without `heights_m`, a roof is taken to lie half way from the highest layer
that it blocks to the next, and at most 15 m above it.

It was trained on "city" volumes alone, of several sizes, frequencies and powers, some with several
transmitters or sector antennas. It places one transmitter, on the site. With several, or with one
beyond the edge, do not rely on that place, and expect a map about as good as `gp`'s. It takes the
ground to be flat, and resolves nothing finer than 1/128 of the site's side.
"""
