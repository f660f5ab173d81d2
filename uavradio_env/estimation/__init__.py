"""Estimates, and the estimators and beliefs that make them. None is handed the true signal."""
