"""From the outcomes of flights to tables and a chart."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.table import Table

from agents.evaluation import Outcome
from rme_models.metrics import interval, pooled_rmse, resampled_rmse

RANGES_CELLS = (125, 250, 500, 1500)


@dataclass(frozen=True)
class Board:
    """For one scorer and range: each agent's pooled figures, and under "change" its `rmse` relative
    to every other's. Intervals are 95%, bootstrapped over layouts and paired between agents. They
    are None when there is only one layout to resample.
    """

    scorer: str
    range_m: float | None
    weights: list[str]
    agents: dict[str, dict[str, Any]]

    def table(self) -> Table:
        """The first agent is the one that the others are compared with."""
        first = next(iter(self.agents))
        table = Table(
            "agent", box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, padding=(0, 0, 0, 1)
        )
        for heading in ("RMSE [95%]", f"against {first}", "free", "dB", "samples", "metres", "s"):
            table.add_column(heading, justify="right")
        for agent, figures in self.agents.items():
            change = figures["change"].get(first)
            table.add_row(
                agent,
                f"{figures['rmse']:.4f}{_bracket(figures['rmse_interval'], '.3f')}",
                f"{change['share']:+.0%}{_bracket(change['interval'], '+.0%')}" if change else "",
                f"{figures['rmse_free']:.4f}",
                f"{figures['error_db']:.1f}",
                f"{figures['samples']:.1f}",
                f"{figures['flown_m']:,.0f}",
                f"{figures['decide_s']:.2f}",
            )
        return table


def summarise(flown: Iterable[Iterable[Outcome]]) -> list[Board]:
    """What `fly_trials` gave, as a board for each scorer and range."""
    groups: dict[tuple[str, Any], dict[str, list[Outcome]]] = defaultdict(lambda: defaultdict(list))
    for outcome in itertools.chain.from_iterable(flown):
        groups[outcome.scorer, outcome.range_m][outcome.agent].append(outcome)
    scorers = [scorer for scorer, _ in groups]
    return [_board(*key, groups[key]) for key in sorted(groups, key=lambda k: scorers.index(k[0]))]


def _board(scorer: str, range_m: float | None, outcomes: dict[str, list[Outcome]]) -> Board:
    agents, resampled = {}, {}
    for name, flights in outcomes.items():
        column = {key: np.array([vars(f)[key] for f in flights]) for key in vars(flights[0])}
        resampled[name] = resampled_rmse(column["rmse"], column["cells"], list(column["layout"]))
        has_spread = len(set(column["layout"])) > 1
        agents[name] = {
            "rmse": pooled_rmse(column["rmse"], column["cells"]),
            "rmse_interval": interval(resampled[name]) if has_spread else None,
            "rmse_free": pooled_rmse(column["rmse_free"], column["free_cells"]),
            "error_db": pooled_rmse(column["error_db"], column["free_cells"]),
            "samples": column["samples"].mean().item(),
            "flown_m": column["flown_m"].mean().item(),
            "decide_s": np.median(column["decide_s"]).item(),  # the first episode also compiles
        }
    for name, figures in agents.items():
        figures["change"] = {
            other: {
                "share": figures["rmse"] / agents[other]["rmse"] - 1,
                "interval": figures["rmse_interval"]
                and interval(resampled[name] / resampled[other] - 1),
            }
            for other in agents
            if other != name and resampled[other].all()
        }
    return Board(scorer, range_m, sorted(set(column["weights"].tolist())), agents)


def draw_error_against_distance(boards: Sequence[Board], path: Path) -> None:
    """A panel for each scorer, with a line for each agent."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

    from uavradio_env.rendering.figures import save_figure

    scorers = list(dict.fromkeys(board.scorer for board in boards))
    figure = Figure((1.8 + 4.6 * len(scorers), 4.6), layout="constrained")
    panels = figure.subplots(1, len(scorers), sharey=True, squeeze=False)[0]
    for axes, scorer in zip(panels, scorers, strict=True):
        lines = []
        for number, agent in enumerate(boards[0].agents):
            own = [board.agents[agent] for board in boards if board.scorer == scorer]
            metres, errors = ([figures[key] for figures in own] for key in ("flown_m", "rmse"))
            lines += axes.loglog(metres, errors, marker="osD^v"[number % 5], markersize=4)
            lines[-1].set_linestyle("-" if number < 10 else "--")
        for axis, steps in ((axes.xaxis, (1, 2, 5)), (axes.yaxis, (1, 1.5, 2, 3, 4, 5, 7))):
            axis.set_major_locator(LogLocator(subs=steps))
            axis.set_major_formatter(FormatStrFormatter("%g"))
            axis.set_minor_formatter(NullFormatter())
        weights = next(board.weights for board in boards if board.scorer == scorer)
        names = ", ".join(name.partition("@")[0] for name in weights)
        axes.set_title(f"Scored by {names if scorer == 'default' else scorer}", parse_math=False)
        axes.set_xlabel("Metres flown")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("RMSE over all cells")
    legend = figure.legend(lines, list(boards[0].agents), loc="outside right center", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    save_figure(figure, path)


def _bracket(interval: tuple[float, float] | None, style: str) -> str:
    return f" [{interval[0]:{style}}, {interval[1]:{style}}]" if interval else ""
