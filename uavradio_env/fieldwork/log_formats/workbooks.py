"""The sheet of a workbook that holds a log."""

import csv
import io
from contextlib import suppress
from pathlib import Path

from uavradio_env.fieldwork.log_formats.delimited import read_delimited
from uavradio_env.fieldwork.logs import columns
from uavradio_env.fieldwork.logs.table import MOST_LISTED, Asked, Table


def read_workbook(path: Path, asked: Asked) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    def read(name: str) -> Table:
        """As text, since a sheet has the same titles and notes around its rows."""
        text, sheet = io.StringIO(), workbook.get_sheet_by_name(name, load_merged_cells=False)
        csv.writer(text, "excel-tab").writerows(sheet.to_python(skip_empty_area=False))
        return read_delimited(f"{path} (sheet {name!r})", text.getvalue(), asked)

    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        names = workbook.sheet_names
        if (sheet := asked.get("sheet")) is not None:
            names = [names[place] for place in columns.named("sheet", sheet, names)]
        if len(names) == 1:
            return read(names[0])
        tables = {}
        for name in names:
            with suppress(ValueError):
                tables[name] = read(name)
    except CalamineError as error:
        raise ValueError(
            f"{path} is a damaged or locked workbook: {str(error)[:80]}. Save it as CSV."
        ) from error
    found = {name: _columns_found(table) for name, table in tables.items()}
    best = [name for name in found if found[name] == max(found.values())]
    if len(best) != 1:
        listed = ", ".join(map(repr, (best or workbook.sheet_names)[:MOST_LISTED]))
        remedy = "Give sheet= (or --sheet)" if "sheet" in asked else "Save as CSV"
        raise ValueError(
            f"{path} has {len(best)} sheets that could be the log. {remedy} one of: {listed}."
        )
    return tables[best[0]]


def _columns_found(table: Table) -> list[bool]:
    return [
        bool(columns.ranked(option, table.names))
        if (name := table.asked[option]) is None
        else bool(columns.named(option, name, table.names))
        for option in ("signal", "latitude")
        if option in table.asked
    ]
