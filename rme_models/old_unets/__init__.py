"""The small U-Net of `urban-net` and `general-net`. No other estimator depends on it."""
