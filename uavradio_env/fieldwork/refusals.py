"""The one-line errors with which a malformed or oversized file is refused."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.parsers.expat import ExpatError

from shapely.errors import ShapelyError

Errors = tuple[type[Exception], ...]
# What a parser, or code that trusts a file's structure, raises when the file is malformed.
MALFORMED: Errors = (
    *(LookupError, TypeError, AttributeError, ValueError, RecursionError, OverflowError),
    *(SyntaxError, ExpatError, ShapelyError),
)


@contextmanager
def refusing(problem: str, remedy: str = "Export it again", on: Errors = MALFORMED) -> Iterator:
    """Turn the errors `on` that the block raises into the ValueError "problem: cause. remedy."."""
    try:
        yield
    except on as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        cause = " ".join(cause.split())[:120].rstrip(".")
        raise ValueError(f"{problem}: {cause}. {remedy}.") from error


def check_bytes(source: Path | str, size: int, most: int, remedy: str = "Split it") -> None:
    """Refuse a file whose `size` is over `most` bytes."""
    if size > most:
        raise ValueError(f"{source} is over the limit of {most >> 20:,} MB. {remedy}.")
