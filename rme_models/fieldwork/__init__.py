"""Rebuilding a real site's map from flight logs, with an honest figure for its error.

`answer.answer` runs the steps in this order, and `writing.write_answer` writes the result.

1. `joining` and `heights` make one log, whose heights count from the ground.
2. `placing` lays that log on a grid over the site, as a `survey.Survey`.
3. `mapping` chooses an estimator by cross-validation, and gives the map and the coverage.
4. `transmitter` gives the posterior over the transmitter's position. Missions use it too.
5. `outputs` holds the GeoTIFF, the pictures, the KMZ and the report.
"""
