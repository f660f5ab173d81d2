"""Scoring estimators on the same samples of the same maps, with paired intervals.

`uavradio compare --out` writes JSON of the format `uavradio-comparison`, version 1. It has the
`maps`, `seed`, `versions` and `headline`, each estimator's `weights`, each flight's entry in
`layouts`, and the `results`.

A result is for one `sampler`, `samples` and `noise_db`. Under `estimators`, each has `rmse`,
`rmse_free`, `psnr` and `ssim`. Each of those has a `value`, an `interval` and a `change` against
every other estimator, which is a share for the errors and otherwise a difference. Under `flights`
are its scores on each flight. A figure that is not finite is null. PSNR and SSIM always count all
cells.
"""
