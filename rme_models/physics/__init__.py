"""The propagation models that estimators invert, with their errors and fitted constants."""
