"""`uavradio leaderboard`."""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from agents.suite import report
from agents.suite.results import Results, merged
from agents.suite.scores import standings
from uavradio_env.files.locks import claiming
from uavradio_env.files.storage import PICTURES, write_text

from .output import console, print_table


@dataclass(frozen=True)
class Args:
    """Join result files into one table and plot. Runs that share a name are one entry."""

    files: Positional[tuple[Path, ...]]
    """From `uavradio evaluate --suite --out`."""
    markdown: Path | None = None
    """A file for the tables."""
    plot: Path | None = None
    """A PNG, PDF or SVG file."""
    overwrite: bool = False


def run(args: Args) -> None:
    if not args.files:
        raise ValueError("Name at least one file from `uavradio evaluate --suite --out`.")
    with (
        claiming(args.markdown, overwrite=args.overwrite),
        claiming(args.plot, overwrite=args.overwrite, suffixes=PICTURES),
    ):
        show(merged(args.files), args.markdown, args.plot)


def show(results: Results, markdown: Path | None = None, plot: Path | None = None) -> None:
    """Print the tables of some results, and write the files that the caller has claimed."""
    board = standings(results)
    console.print(report.heading(results), soft_wrap=True)
    for rows in report.tables(results, board):
        console.print()
        print_table(rows)
    if markdown:
        write_text(markdown, report.page(results, board))
    if plot:
        report.draw_standings(board, plot)
        console.print(f"\nDrew the scores in {plot}.", soft_wrap=True)
