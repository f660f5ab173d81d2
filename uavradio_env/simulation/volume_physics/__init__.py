"""Propagation models for a volume above a city with heights."""
