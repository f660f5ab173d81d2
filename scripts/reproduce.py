"""`uavradio reproduce`."""

from collections.abc import Iterable, Sequence
from typing import Any

from rme_models.reproduction.study import Study

from .output import console, with_progress

Args = Study


def run(args: Args) -> None:
    from rme_models.reproduction.running import reproduce

    page = reproduce(args, _announce)
    print(f"Open {page} in a browser. Its figures are also in {page.stem}.json.")


def _announce(stage: str, jobs: Sequence[Any], turns: Iterable[None]) -> Iterable[None]:
    console.print(f"{stage}: {len(jobs) or 'none'} to do")
    return with_progress(turns, len(jobs))
