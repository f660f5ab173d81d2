"""`outline` has moved to `rme_models.networks.walls`."""

from rme_models.networks.walls import outline

__all__ = ["outline"]
