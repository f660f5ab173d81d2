"""Recorded episodes, and their HDF5 files."""

from uavradio_env.rollouts.episode import Episode, record_episode
from uavradio_env.rollouts.files import Rollouts, write_rollouts

__all__ = ["Episode", "Rollouts", "record_episode", "write_rollouts"]
