"""The argument `estimator`: a name, a folder or an object."""

import os
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from uavradio_env.estimation.estimator import SiteEstimator, as_site_estimator
from uavradio_env.maps.radio_map import RadioMap
from uavradio_env.maps.site import Site

# `rme_models` lies a layer above, and imports torch, so it is looked up at first use.
LOADER, NAMES, AS_RECORDED = (
    f"rme_models.registry:{name}" for name in ("load_for_env", "NAMES", "as_recorded")
)


class EstimatorChoice:
    """It gives the estimator for each map. A named one is loaded at first use in each process."""

    def __init__(self, choice: Any, device: str = "cpu") -> None:
        if choice == "none":
            raise ValueError("For no estimator, pass None rather than 'none'.")
        is_name = isinstance(choice, str | os.PathLike)
        self._name, self._device = os.fspath(choice) if is_name else None, device
        self._given = None if is_name else as_site_estimator(choice)

    @cached_property
    def _estimator(self) -> SiteEstimator:
        return self._given or resolve_name(LOADER)(self._name, self._device)

    def for_map(self, known: RadioMap | Site) -> SiteEstimator:
        return self._estimator.for_site(known.site if isinstance(known, RadioMap) else known)

    def name_for(self, known: RadioMap | Site) -> str:
        """What results record: for a network, its name and a digest of its weights."""
        return self.for_map(known).name

    @property
    def recorded(self) -> str | None:
        """The choice as a file can hold it. An object has no name that would load it again."""
        if self._name is None or self._name in resolve_name(NAMES):  # even if a folder is so named
            return self._name
        return str(Path(self._name).expanduser().resolve())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._given or self._name, self._device)
