"""`filter-net`: an incremental posterior over transmitters, on a table of simulated fields."""
