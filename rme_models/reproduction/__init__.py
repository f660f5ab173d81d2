"""Rerunning the paper's experiments, and reporting ours beside its figures.

`uavradio reproduce` writes `report.json`, of the format `uavradio-study`, version 2. It has the
`settings`, `versions`, `test_sets`, `networks`, `claims` and `sections`. `networks` has each one's
settings, `training_rmse` and `validation_rmse`. Version 1 has only the settings of those trained at
random on urban maps. An entry of a table has a `value`, an `interval` and the `paper`'s figure.

Beside it are `report.html`, `figures/`, and the results that a rerun reuses. Those are run folders
in `networks/`, and JSON of the format `uavradio-study-result`, version 1, in `flights/` and
`scores/`. Each is stored under a digest of its settings, its maps' files, the package's code and
any code of the user's. So a run goes on where it stopped, and reuses only what still applies.

The preset "cpu" trains on a 64 × 64 grid with a mask of the samples, by Muon, in batches of 16. The
two main RadioUNets, of Tables I, II and IV, have 0.4 of the width and 9,000 steps. RadioFormer has
half the width and 1,500 steps. The rest have 600 steps and a quarter of the width, or PMNet an
eighth. Table III and Figure 6 have RadioUNets of their own, trained like the rest. The preset
"paper" trains at full size by AdamW, in batches of 32, for 20 urban and 100 aerial epochs, and
tests on up to 22,400 flights.
"""
