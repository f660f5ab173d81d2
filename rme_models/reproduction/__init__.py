"""Rerunning the paper's experiments, and reporting ours beside its figures."""
