"""From a survey to its map, the error to expect, the coverage and the best server."""
