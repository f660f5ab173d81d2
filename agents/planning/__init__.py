"""Agents that search for the route which leaves least in doubt."""
