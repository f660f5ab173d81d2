"""Agents that fly surveys: scripted baselines, learnt policies, and their comparison."""

from agents.registry import make_agent, make_vec_env

__all__ = ["make_agent", "make_vec_env"]
