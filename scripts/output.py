"""What the subcommands print with."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from uavradio_env.files.locks import claiming

Item = TypeVar("Item")

# Users' names and paths are text, never markup.
console = Console(markup=False, highlight=False, emoji=False)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Print a table whose headings are the first row, with every column but the first set right."""
    (first, *headings), *body = rows
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1))
    for heading in headings:
        table.add_column(heading, justify="right")
    for row in body:
        table.add_row(*row)
    # A narrow terminal would otherwise cut figures short.
    table.width = console.measure(table, options=console.options.update(width=1000)).maximum
    console.print(table, crop=False)


@contextmanager
def unused_name(name: str) -> Iterator[Path]:
    """Claim and give the first free file of the series demo.gif, demo-2.gif, and so on."""
    first = Path(name)
    later = (first.with_stem(f"{first.stem}-{number}") for number in itertools.count(2))
    with ExitStack() as held:
        for path in itertools.chain([first], later):
            with suppress(FileExistsError, IsADirectoryError):
                held.enter_context(claiming(path, overwrite=False))
                break
        yield path


def progress_bar() -> Progress:
    """It draws on a terminal's stderr only, and leaves nothing behind."""
    errors = Console(stderr=True)
    columns = Progress.get_default_columns()[1:]
    return Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)


@contextmanager
def counting(total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that moves a bar on."""
    with progress_bar() as bar:
        yield partial(bar.advance, bar.add_task("", total=total))


def with_progress(items: Iterable[Item], total: int) -> Iterable[Item]:
    with progress_bar() as bar:
        yield from bar.track(items, total)
