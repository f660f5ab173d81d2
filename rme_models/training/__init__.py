"""Training estimators, and the run folders and logs that all training shares."""
