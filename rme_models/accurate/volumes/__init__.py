"""`accurate` on volumes: a finer filter, the whole propagation model, and a full kriging."""
