"""Choosing the cells to sample, without stepping an environment."""
