"""A policy that chooses where to take the next sample, and leaves the way there to the router."""
