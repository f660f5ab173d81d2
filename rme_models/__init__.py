"""Estimators that rebuild a radio map from samples, and their training."""

from rme_models.networks.registry import build_network
from rme_models.registry import load_estimator

__all__ = ["build_network", "load_estimator"]
