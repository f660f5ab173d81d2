"""The network behind `urban-net` and `general-net`, small enough to score every sample."""
