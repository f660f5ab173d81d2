"""Fitting the constants of `accurate` to maps whose transmitters are known.

`uavradio fit-accurate` draws flights of 8 to 128 samples with six samplers, and fits 69 constants
in turn:

- The likelihood's 20 put the posterior on places whose field is near the true map.
- The 3 that weigh the draws again, and the correction's 18, lower the map's error.
- The 4 of `std` hold 90% of the errors in the band, and match each flight's whole error.
- The regression's 24 tell those maps from simulated ones of unknown power, several transmitters or
  other physics.

It repeats the fit without each quarter of the layouts, and prints the error that each step of
`accurate` leaves on fresh flights over those left out. The levels of noise, the second hypothesis's
power and shadowing, and the networks' shares are priors, and are not fitted.

The file is JSON, of the format `uavradio-constants`, version 1. It has the `command`, the names of
the `maps`, the package `versions`, and eight groups of named numbers. To use it, set an estimator's
`constants` to `rme_models.physics.constants.read_constants("mine.json")`.
"""
