"""Long work that ends in one file. Its finished parts wait in `<file>.parts` for a rerun."""

import json
import shutil
from pathlib import Path
from typing import Any

from uavradio_env.files.storage import write_text

SETTINGS = "settings.json"


class Parts:
    """`settings` is whatever the parts' content depends on, as plain values and digests.

    The caller must have claimed `out`.
    """

    def __init__(self, out: Path, count: int, settings: Any, overwrite: bool) -> None:
        self._folder = folder = out.with_name(f"{out.name}.parts")
        self._settings = json.dumps(settings, default=str)
        self.paths = [folder / f"{number:06}.h5" for number in range(count)]
        record = folder / SETTINGS
        if record.exists() and record.read_bytes() != self._settings.encode():
            if not overwrite:
                raise FileExistsError(
                    f"{folder} holds unfinished work with other settings, or from maps, code or "
                    "weights that have changed since. Pass --overwrite to discard it."
                )
            self.discard()
        elif not record.exists() and any(folder.glob("[!.]*")):
            raise FileExistsError(f"{folder} holds other files. Move it, or choose another name.")

    def missing(self) -> list[int]:
        return [number for number, path in enumerate(self.paths) if not path.exists()]

    def claim(self, number: int) -> Path:
        """The path to write a part to. The folder is made only once there is one to keep."""
        if not (self._folder / SETTINGS).exists():
            write_text(self._folder / SETTINGS, self._settings)
        return self.paths[number]

    def discard(self) -> None:
        for part in self._folder.glob("*.h5"):  # before the settings, which vouch for them
            part.unlink()
        shutil.rmtree(self._folder)
