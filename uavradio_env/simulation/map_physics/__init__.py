"""Propagation models for a map at one height, among the buildings or from a mast."""
