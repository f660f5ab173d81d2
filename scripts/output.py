"""What the subcommands print with."""

from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")

# Users' names and paths are text, never markup.
console = Console(markup=False, highlight=False, emoji=False)


def progress_bar() -> Progress:
    """It draws on a terminal's stderr only, and leaves nothing behind."""
    errors = Console(stderr=True)
    columns = Progress.get_default_columns()[1:]
    return Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)


def with_progress(items: Iterable[Item], total: int) -> Iterable[Item]:
    with progress_bar() as bar:
        yield from bar.track(items, total)
