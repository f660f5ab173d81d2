"""From a survey to its map, the error to expect, the coverage and the best server.

Readings are averaged in dB within each cell of the grid, and within larger squares if more than
1,000 cells have one. Every cell counts once, however long the UAV stayed. Of a log with over 20,000
rows, about that many are used to measure the error.

The error to expect comes from holding out each of ten stretches of equal length, with other passes
within 10 m at any height. If the rows are not in the order flown, patches of ground stand in for
stretches.

The estimator "auto" tries `kriging`, `gp`, the default network, `accurate` and their mean, "blend".
For one height among buildings of known height, it adds `accurate-volumes`. It takes the one that
gains most over kriging on the stretches, after taking off the standard error of that gain. A user's
estimator gets values on the [0, 1] scale of the site's `dbm_range`, and a volume if there are
several heights. One that gives no `std` borrows `gp`'s.

`--check` sets two stretches aside five times. It chooses and scales the estimator without them, and
compares the chances with their readings.
"""
