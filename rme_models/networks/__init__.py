"""Neural estimators."""
