"""The readings of other cells that a log lists beside the serving cell's, in numbered slots.

They are pairs of columns such as `pci_1` and `rsrp_1`, `NB1_PCI` and `NB1_RSRP`, or G-NetTrack's
`NCell1` and `NRxLev1`. So a cell's map also covers ground where it does not serve.

```python
from pathlib import Path
from uavradio_env import read_log

rows = ["lat,lon,pci,rsrp,pci_1,rsrp_1", "52,13,7,-80,9,-91", "52,13.001,9,-84,7,-86"]
Path("modem.csv").write_text("\\n".join(rows))
log = read_log("modem.csv", cell_id="every")
assert log.of_cell(7).signal.tolist() == [-80, -86]
assert log.of_cell("all").cell.tolist() == ["7", "9"]
```

With `cell_id="all"`, a round of beacons counts as one fix, and cells that were logged on separate
flights are not compared. Nemo's `detected` columns may list one PCI twice in a row, on carriers
that they do not name. In such a log they count only for cells that never serve, and not for "all".
`neighbours=True` uses them throughout.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from uavradio_env.fieldwork.logs.columns import NEIGHBOUR, words
from uavradio_env.fieldwork.logs.table import Table, converted, numbers
from uavradio_env.fieldwork.logs.transmitters import cell_names, technology_of

REPEATED_SHARE = 0.01

_PHYSICAL = r"pcid?|psc|phys(ical)? ?cell ?(identity|id)?"
# A slot's columns are named alike but for these. Of several ids, the first is used.
_PARTS = {
    "rsrp": r"rsrp",
    "rssi": r"rssi?",
    "level": r"rx ?lev(el)?|level|signal( strength)?",
    "channel": r"(?:\b(?:e|u|nr ?)|[eu])?arfcn",
    "technology": r"tech(nology)?|\b(rat|type)(?![a-z])",
    "physical id": rf"{_PHYSICAL}|(?<=^n)cell(?=\d+$)",  # G-NetTrack's NCell1 is a PCI
    "id": r"cell ?id(entity)?|bssid|\b(ec|nc|c)id?(?![a-z])|\bid\b|cell(?= ?\d+$)",
}
_NUMBERED = re.compile(rf"{NEIGHBOUR}|\d(?!g\b)")
_OWN = re.compile(r"\b(serving|pcell|primary|scell|secondary|second)")


class Slot(NamedTuple):
    """The columns of one neighbour, such as `pci_1` and `rsrp_1`."""

    signal: int
    cell: int
    channel: int | None
    technology: int | None
    is_physical: bool  # whether its id is a PCI or the like, which repeats across a network


def find_slots(names: Sequence[str], signal: int) -> list[Slot]:
    """Find the slots that hold the same quantity as the column `signal`, which may be in one."""
    slots = defaultdict[tuple[str, int], dict[str, int]](dict)  # by name, and count of repeats
    repeats, quantity = Counter[str](), ""
    for place, name in enumerate(map(words, names)):
        part = next((part for part, pattern in _PARTS.items() if re.search(pattern, name)), None)
        quantity = part or "" if place == signal else quantity
        if part and not _OWN.search(name):
            rest = re.sub(_PARTS[part], "", name)
            if repeats[name] or _NUMBERED.search(rest):
                slots[re.sub(r"cell|dbm|\s", "", rest), repeats[name]].setdefault(part, place)
        repeats[name] += 1
    alike = {"rsrp": ("rsrp", "level"), "level": ("level", "rsrp"), "rssi": ("rssi",)}
    found = []
    for parts in slots.values():
        heard = [parts[part] for part in alike.get(quantity, ()) if part in parts]
        cell = parts.get("physical id", parts.get("id"))
        if heard and cell is not None:
            others = parts.get("channel"), parts.get("technology")
            found.append(Slot(heard[0], cell, *others, "physical id" in parts))
    return found


def read_slots(table: Table, slots: Sequence[Slot], own_technology: str | None) -> pd.DataFrame:
    """Return the `row`, `signal`, `id` and `channel` of each filled slot, in the file's order."""
    parts = []
    for slot in slots:
        signal = numbers(table[slot.signal])
        rows = np.flatnonzero(np.isfinite(signal))
        if slot.technology is not None and own_technology:
            named = converted(table[slot.technology].iloc[rows], technology_of, None)
            rows = rows[pd.isna(named) | (named == own_technology)]
        ids = cell_names(table[slot.cell].iloc[rows])
        channel = None if slot.channel is None else cell_names(table[slot.channel].iloc[rows])
        heard = {"row": rows, "signal": signal[rows], "id": ids, "channel": channel}
        parts.append(pd.DataFrame(heard))
    return pd.concat(parts).dropna(subset="id").sort_values("row", kind="stable", ignore_index=True)


def label_slots(
    table: Table, slots: Sequence[Slot], heard: pd.DataFrame, own: pd.DataFrame, ids: list[int]
) -> tuple[pd.DataFrame, bool]:
    """Give each reading in `heard` a `cell`, and say whether the slots mix unnamed carriers.

    A neighbour is named as it is in the nearest row where it serves, or else by its own id.
    `own` has the `row` and `cell` of the rows' own readings, whose ids are in the columns `ids`.
    """
    physical = [place for place in ids if re.search(_PHYSICAL, words(table.names[place]))]
    keys = (cell_names(table[p]) for p in physical + ([] if slots[0].is_physical else ids))
    key = next((one for one in keys if one.notna().any()), None)
    own = own.assign(id=None if key is None else key.to_numpy()[own["row"]])
    by = ["id"]
    if (has_channel := heard["channel"].notna().any()) and (places := table.all_of("channel")):
        channels = cell_names(table[places[0]]).to_numpy()
        own["channel"], by = channels[own["row"]], ["id", "channel"]
        heard = heard.assign(channel=heard["channel"].where(pd.notna, channels[heard["row"]]))
    serves = own.loc[own["cell"] != "", ["row", "cell", *by]].dropna()
    as_text = dict.fromkeys(by, object)
    heard = pd.merge_asof(
        heard.astype(as_text), serves.astype(as_text), on="row", by=by, direction="nearest"
    )

    others = heard[heard["cell"].isna()]
    is_taken = others["id"].isin([label.partition("/")[0] for label in own["cell"].unique()])
    clashes = others[is_taken | (others.groupby("id")["channel"].transform("nunique") > 1)]
    apart = clashes["id"] + "/" + clashes["channel"].fillna("neighbour")
    heard["cell"] = heard["cell"].astype(object).fillna(apart).fillna(others["id"])

    repeated = heard.loc[heard.duplicated(["row", "cell"]), "row"]
    is_mixed = not has_channel and repeated.nunique() > REPEATED_SHARE * heard["row"].nunique()
    again = pd.concat([own[["row", "cell"]], heard[["row", "cell"]]]).duplicated().to_numpy()
    return heard[~again[len(own) :]], is_mixed
