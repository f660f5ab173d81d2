"""The posterior over a transmitter's position, for `reconstruct` and `plan` alike."""
