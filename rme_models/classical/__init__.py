"""Interpolators that need no training and ignore buildings."""
