"""`make results`: measure the manual's figures, store them, and write its tables from the store.

`docs/results/tables.toml` has each table's commands. A command runs again only if the code, the
weights or the processor differ from those of its stored figures, so an interrupted run goes on.
"""

import hashlib
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agents.suite.report import markdown, score_cell
from agents.suite.results import BLIND_ROW
from agents.suite.tasks import SUITE_VERSION
from rme_models.comparison.summary import bracket, written
from rme_models.run_folders.lineage import split_commands
from uavradio_env.files.digests import package_digest
from uavradio_env.files.storage import read_json, read_record, write_json, write_text
from uavradio_env.maps.simulated import GENERATOR_VERSION

from .bench import machine

ROOT = Path(__file__).parents[1]
FOLDER, PAGE = ROOT / "docs" / "results", ROOT / "docs" / "results.md"
FORMAT, FORMAT_VERSION = "uavradio-figures", 1
DATA = "$UAVRADIO_SHARED"
VERSIONS = {"generator": GENERATOR_VERSION, "suite": SUITE_VERSION}


def tables() -> dict[str, Any]:
    return tomllib.loads((FOLDER / "tables.toml").read_text("utf-8"))


def stored(name: str) -> dict[str, Any]:
    """What has been measured for a table, by command."""
    path = FOLDER / f"{name}.json"
    return read_record(path, FORMAT, FORMAT_VERSION)["commands"] if path.exists() else {}


def present_state(names: list[str]) -> dict[str, Any]:
    """Today's version of the generator or the suite, or a digest of each folder of weights."""
    state: dict[str, Any] = {}
    for name in names:
        files = sorted(ROOT.glob(f"*/weights/{name}/*"))
        if not (files or name in VERSIONS):
            raise ValueError(f"A table uses {name}, but no such weights ship.")
        contents = b"".join(file.read_bytes() for file in files if file.name != "config.json")
        state[name] = VERSIONS.get(name) or hashlib.sha256(contents).hexdigest()[:8]
    return state


def measure(name: str, table: dict[str, Any]) -> None:
    conditions = {
        "uses": present_state(table["uses"]),
        "machine": machine(),
        "code": package_digest("uavradio_env", "rme_models", "agents"),
    }
    commands = table["commands"].values()
    done = {command: one for command, one in stored(name).items() if command in commands}
    for command in commands:
        if conditions.items() <= done.get(command, {}).items():
            continue
        if DATA in command and DATA[1:] not in os.environ:
            print(f"Skipped, since {DATA} is not set: {command}")
            continue
        print(command, flush=True)
        done[command] = conditions | {"rows": _run(command)}
        record = {"format": FORMAT, "format_version": FORMAT_VERSION, "commands": done}
        write_json(FOLDER / f"{name}.json", record, indent=1)


def _run(command: str) -> list[list[str]]:
    """Run commands that are joined by &&, in an empty folder, and return the last one's rows."""
    with tempfile.TemporaryDirectory() as folder:
        for line in split_commands(f"{command} --out figures.json"):
            words = map(os.path.expandvars, line[1:])
            subprocess.run([sys.executable, "-m", "uavradio_cli", *words], cwd=folder, check=True)
        return list(rows_of(read_json(Path(folder, "figures.json"))))


def rows_of(output: dict[str, Any]) -> Iterator[list[str]]:
    """A command's JSON as `bench` has it: rows of a name, a figure and a remark."""
    yield from output.get("rows", ())
    for result in output.get("results", ()):
        for estimator, figures in result["estimators"].items():
            yield [f"{result['sampler']}: {estimator}", written(figures["rmse"], ".4f"), ""]
    for board in output.get("boards", ()):
        for agent, figures in board["agents"].items():
            figure = f"{figures['rmse']:.4f}{bracket(figures['rmse_interval'], '.3f')}"
            yield [f"{agent}: {board['range_m']:,.0f} m", figure, ""]
    for entry, standing in output.get("standings", {}).items():
        for task, figures in standing["tasks"].items():
            result, text = output["tasks"][task], score_cell(figures["score"])
            if entry == BLIND_ROW:
                route = min(result["candidates"], key=result["candidates"].get)
                text = f"{route}, {figures['error']['value']:#.3g} {result['unit']}"
            yield [f"{task}: {entry}", text.replace(" %", "%"), ""]


def table_text(name: str, table: dict[str, Any]) -> str:
    """A table in Markdown, and under it the commands and the machine that measured it."""
    done, cells = stored(name), dict[str, dict[str, str]]()
    commands = {label: command for label, command in table["commands"].items() if command in done}
    for label, command in commands.items():
        for title, figure, remark in done[command]["rows"]:
            if "cell" not in table:
                own = dict(zip(table["headings"][1:], (figure, remark), strict=False))
            elif found := re.search(table["cell"], f"{figure} {remark}"):
                title, column = title.split(": ")[:: -1 if table.get("transposed") else 1]
                own = {column: found.expand(table["shown"]).replace(" ()", "")}
            else:
                continue
            cells.setdefault(f"{label}, {title}" if table.get("labelled") else title, {}).update(
                own
            )
    columns = table["headings"][1:]
    rows = [[row, *(own.get(column, "") for column in columns)] for row, own in cells.items()]
    machines = " and ".join(sorted({done[command]["machine"] for command in commands.values()}))
    lines = "\n".join([f"# {machines}", *commands.values()])
    return f"{markdown([table['headings'], *rows])}\n\n```text\n{lines}\n```"


def page_text() -> str:
    """The page of results, with each table written anew between its two marks."""
    page = PAGE.read_text("utf-8")
    for name, table in tables().items():
        start, end = f"<!-- table {name} -->\n", "<!-- end -->"
        before, rest = page.split(start)
        page = f"{before}{start}\n{table_text(name, table)}\n\n{rest[rest.index(end) :]}"
    return page


def main(names: list[str]) -> None:
    """Measure the tables of these names, or all of them."""
    for name in names or tables():
        measure(name, tables()[name])
        write_text(PAGE, page_text())


if __name__ == "__main__":
    main(sys.argv[1:])
