"""Rebuilding a real site's map from a flight log, with an honest figure for its error."""
