"""Simulated cities and landscapes, and the radio fields over them."""
