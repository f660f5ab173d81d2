"""Recorded episodes, and their HDF5 files."""

from uavradio_env.rollouts.episode import Episode, record_episode
from uavradio_env.rollouts.files import Rollouts, write_rollouts
from uavradio_env.rollouts.to_minari import export_minari

__all__ = ["Episode", "Rollouts", "export_minari", "record_episode", "write_rollouts"]
