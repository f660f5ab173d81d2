"""What a run shows and keeps: a progress bar, `log.csv`, pictures, and wandb if it is asked for."""

import csv
import math
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from uavradio_env.files.storage import PICTURES, postponing_open_files, replacing, waiting_copy

FILE = "log.csv"


class RunLog(ExitStack):
    """A run's progress bar and log, as a context manager.

    The local files are the same with or without wandb. While the log is open, a file of the run
    that another program holds does not end the training.
    """

    def __init__(self, record: dict[str, Any], first_step: int, quiet: bool = False) -> None:
        super().__init__()
        settings, steps = record["settings"], record["settings"]["steps"]
        self._folder = Path(settings["out"])
        self._rows = read_rows(self._folder / FILE, first_step)
        self._wandb: Any = _start_wandb(record, self._folder) if settings["wandb"] else None
        columns = (*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
        console = Console(highlight=False, markup=False, quiet=quiet)
        self._progress = Progress(*columns, console=console)
        if first_step >= steps:
            console.print("This run has finished already. Raise --steps, or choose another --out.")
        self._task = self._progress.add_task("Training", total=steps, completed=first_step)

    def __enter__(self) -> Self:
        self.enter_context(postponing_open_files(expendable=(".csv", ".gif", *PICTURES)))
        if self._wandb:
            self.push(lambda kind, *_: self._wandb.finish(exit_code=int(kind is not None)))
        self.enter_context(self._progress)
        return self

    def reached(self, step: int) -> None:
        self._progress.update(self._task, completed=step)

    def scalars(self, step: int, values: dict[str, float], show: Collection[str] = ()) -> None:
        """Log the values, and print those that `show` names."""
        self._rows.append({"step": step} | {key: f"{value:.6g}" for key, value in values.items()})
        names = dict.fromkeys(name for row in self._rows for name in row)
        with replacing(self._folder / FILE) as partial, partial.open("w", newline="") as file:
            writer = csv.DictWriter(file, names)
            writer.writeheader()
            writer.writerows(self._rows)
        if show:
            figures = (f"{key} {value:.4g}" for key, value in values.items() if key in show)
            self._progress.console.print(f"step {step:,}", *figures, sep="  ", soft_wrap=True)
        if self._wandb:
            self._wandb.log({"step": step} | values)

    def media(self, step: int, path: Path) -> None:
        """Pass on a PNG or GIF that the run has written."""
        if self._wandb:
            import wandb

            is_video = path.suffix == ".gif"
            item = wandb.Video(str(path), format="gif") if is_video else wandb.Image(str(path))
            self._wandb.log({"step": step, path.stem: item})


def read_rows(path: Path, step: float = math.inf) -> list[dict[str, Any]]:
    """The log's rows up to `step`. A resumed run drops later rows, as it runs their steps again."""
    path = waiting_copy(path) if waiting_copy(path).exists() else path
    if not path.exists():
        return []
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            rows = [row for row in csv.DictReader(file) if any(row.values())]
        return [row for row in rows if int(row["step"]) <= step]
    except (KeyError, ValueError) as error:
        raise ValueError(
            f"{path} has been saved in another form, as a spreadsheet may do. Move it out of the "
            "folder, and the run goes on with a new one."
        ) from error


def _start_wandb(record: dict[str, Any], folder: Path) -> Any:
    try:
        import wandb
    except ImportError as error:
        raise ValueError("--wandb needs the wandb package: pip install wandb") from error
    try:
        run = wandb.init(
            project=wandb.env.get_project("uavradiomap"),
            name=folder.name,
            id=record["id"],
            resume="allow",
            dir=folder,
            config=record["settings"],
        )
    except wandb.Error as error:
        raise ValueError(f"wandb could not start: {error} Or set WANDB_MODE=offline.") from error
    # wandb's own step may not go back, but ours does after a resume.
    run.define_metric("*", step_metric="step")
    return run
