"""Fitting the constants of `accurate` to maps whose transmitters are known."""
