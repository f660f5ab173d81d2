"""The small U-Net of `urban-net` and `general-net`. No other estimator depends on it.

Both are less accurate than `filter-net` and `family-net`, and `train-rme` can fit `urban-net` to a
dataset's own propagation. The U-Net has 0.7 million parameters. It turns 16 images of the samples,
and features of the buildings, into a 64 × 64 field and its spread. `urban-net` is for urban maps of
256 × 256 cells, and reads the [0, 1] scale as it is. `general-net` takes any grid, and on free
cells follows any offset and positive gain of the samples.
"""
