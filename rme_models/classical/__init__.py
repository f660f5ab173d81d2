"""Interpolators that need no training."""
