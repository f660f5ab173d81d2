"""The report's sections, in order."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from rme_models.reproduction import charts, findings, pictures, tables
from rme_models.reproduction.findings import Findings
from rme_models.reproduction.plan import AERIAL, BOTH, HYBRIDS, NAMES, TIGHTENING
from rme_models.reproduction.study import BACKBONE
from rme_models.reproduction.tables import tabulate


class Section(NamedTuple):
    key: str
    title: str
    note: str
    tables: Sequence[dict[str, Any]] = ()
    figure: Figure | None = None


def sections(found: dict[str, Findings]) -> Iterator[Section]:
    every, urban = list(found.values()), [one for key, one in found.items() if key != AERIAL]
    pictured, tightening = urban[-1], {NAMES[test]: test for test in TIGHTENING}
    yield Section(
        "table-1",
        "Table I: the shift, and its remedy",
        "RadioUNet. G_rob is the share by which the RMSE lies below that of Random → ST-TBS.",
        tabulate(tables.table_1, every),
    )
    yield Section(
        "table-2",
        "Table II: routes along roads",
        "The three road samplers are stand-ins, so compare their order and not their values.",
        tabulate(tables.table_2, urban),
    )
    yield Section(
        "table-3",
        "Table III: architectures",
        "RMSE. R is random sampling and T is ST-TBS; training comes before the arrow. RadioFormer "
        "is a stand-in. The networks are trained about alike: see the last table.",
        tabulate(tables.table_3, urban),
    )
    yield Section(
        "controls",
        "Our check: Table III with another map's readings",
        "RMSE when each flight keeps its cells, but not their values. A network that ignored its "
        "samples would do as well as in Table III.",
        tabulate(tables.controls, urban),
    )
    yield Section(
        "figure-8",
        "Table IV and Figure 8: part flown, part random",
        "RadioUNet's RMSE when a share α of the samples is taken by ST-TBS.",
        tabulate(tables.table_4, urban),
        charts.training_chart(urban, BOTH, HYBRIDS, "path ratio α"),
    )
    yield Section(
        "figure-3",
        "Figure 3: the two triggers",
        f"{pictured.label}. The flight is blue, and its samples are red.",
        figure=pictures.triggers(pictured),
    )
    yield Section(
        "figure-4",
        "Figure 4: an aerial map",
        f"{found[AERIAL].label}: the flight with the median error under Random → ST-TBS.",
        figure=pictures.four_pairs(found[AERIAL]),
    )
    yield Section(
        "figure-5",
        "Figure 5: four architectures",
        f"{pictured.label}: the flight with RadioUNet's median error under Random → ST-TBS.",
        figure=pictures.architectures(pictured),
    )
    yield Section(
        "figure-6",
        "Figure 6: tighter flights",
        "RadioUNet's RMSE for each kind of training and test, trained as in Table III.",
        tabulate(tables.tightening, urban),
        charts.training_chart(urban, TIGHTENING, tightening, "tested with", BACKBONE),
    )
    yield Section(
        "figure-7",
        "Figure 7: several flights over one map",
        f"{pictured.label}, rebuilt by the stand-in for RadioFormer.",
        figure=pictures.trajectories(pictured),
    )
    yield Section(
        "information",
        "Section IV: proximity and information",
        "The paper names no kernel, so an exponential one stands in, with a length of "
        f"{findings.KERNEL_CELLS} cells, a deviation of {findings.FIELD_STD} and noise of "
        f"{findings.NOISE_STD}. Equation 7 cuts a series short, and that series diverges once its "
        f"radius passes 1. The curves are for {pictured.label}.",
        tabulate(tables.information, every),
        charts.approximation_chart(pictured),
    )
    yield Section(
        "risk",
        "Equation 9: mismatch and intrinsic difficulty",
        "The paper's values are worked out from its Table I.",
        tabulate(tables.risk, every),
    )
    yield Section(
        "sweeps",
        "Beyond the paper: what the shift depends on",
        "The RadioUNets of Table I, tested with one setting changed and not trained again.",
        tabulate(tables.sweeps, urban),
        charts.sweep_chart(urban),
    )
