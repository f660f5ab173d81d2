"""From the outcomes of flights to tables and a chart.

`uavradio evaluate` flies a list of episodes that `--seed` fixes, whatever the number of
`--workers`. Each map is flown once before any is repeated. `--estimator` and `--also-score` rebuild
the map from a flight's final readings. Apart from that, each agent observes what it needs.

In its tables, `RMSE` or `all` is over all cells, as in the paper. `free` is over free cells, and
`dB` is the same in decibels. All three are pooled over episodes. `s` is the median time that the
agent itself takes in an episode. In a team, the range is each UAV's, and the readings and metres
are the team's.

The headline is the error that comes first, with its interval and change. On the paper's task it is
over all cells, unless most building cells of a "custom" map hold one filler, as after NaN. Then
free cells lead. On any other task or objective, it is the objective's mean `error`.

`--out` writes JSON of the format `uavradio-evaluation`, version 2. It has the `env_id`, `maps`,
`task` and `versions`, the agents that are `bounds`, the `boards`, and all `episodes`. A board is
for one `scorer` and `range_m`, which is null if each episode draws its own. It names the scoring
`weights` and the `headline`. Each of its `agents` has `rmse`, `rmse_free` and `error`, each with
its `_interval`, and their `change`, `change_free` and `change_error` against every other agent.
Where no estimator scored, it has only those of `error`. Version 1 has no headline, has intervals
and changes for `rmse` alone, and has a null `range_m` wherever the task set it.

`train-joint` writes such `boards` to `report.json`, as `uavradio-joint-report`, version 2. Its
agents are `before` and `after`.
"""

import itertools
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.evaluation import Outcome, grouped
from agents.registry import is_bound
from rme_models.comparison.scores import Scores, interval_of
from rme_models.comparison.summary import bracket
from rme_models.metrics import pooled_rmse
from uavradio_env.arguments import checks

RANGES_CELLS = (125, 250, 500, 1500)


class Metric(NamedTuple):
    change: str  # the key of its paired changes
    heading: str
    short: str
    title: str


# Each key is a field of an `Outcome`, and the method of `Scores` that pools it.
METRICS = {
    "rmse": Metric("change", "RMSE", "all", "RMSE over all cells"),
    "rmse_free": Metric("change_free", "free RMSE", "free", "RMSE over free cells"),
    "error": Metric("change_error", "error", "error", "The objective's mean error"),
}


@dataclass(frozen=True)
class Board:
    """For one scorer and range: each agent's pooled figures. Under "change" is its `rmse` relative
    to every other's, under "change_free" its `rmse_free`, and under "change_error" its objective's
    mean `error`. Intervals are 95%, bootstrapped over layouts and paired between agents. They are
    None when there is only one layout to resample.
    """

    scorer: str
    range_m: float | None  # None if it differs between episodes
    weights: list[str]
    agents: dict[str, dict[str, Any]]
    headline: str  # the metric that leads

    @property
    def metrics(self) -> list[str]:
        """The headline, and the metric that is shown beside it if an estimator scored."""
        other = "rmse" if self.headline == "rmse_free" else "rmse_free"
        return [self.headline, other] if any(self.weights) else [self.headline]

    @property
    def scored_by(self) -> str:
        """The weights alone would not tell apart two estimators that differ in their options."""
        weights = ", ".join(self.weights) or "where the readings were taken"
        is_told = self.scorer in ("default", "none", weights, weights.partition("@")[0])
        return weights if is_told else f"{self.scorer} ({weights})"

    def rows(self, unit: str = "") -> list[list[str]]:
        """The headings of its table, and a row for each agent, which is compared with the first.

        `unit` is that of the objective's error.
        """
        first, (lead, *other) = next(iter(self.agents)), self.metrics
        columns = {key: (METRICS[key].short, ".4f") for key in other}
        columns |= {"error_db": ("dB", ".1f")} if other else {}
        columns |= {"samples": ("samples", ".1f"), "flown_m": ("metres", ",.0f")}
        columns["decide_s"] = "s", ".2f"
        is_metres = lead == "error" and unit == "m"
        errors = (f"{METRICS[lead].heading}{', m' * is_metres} [95%]", f"against {first}")
        rows = [["agent", *errors, *(heading for heading, _ in columns.values())]]
        style, ends = (".1f", ".1f") if is_metres else (".4f", ".3f")
        for agent, figures in self.agents.items():
            error = f"{figures[lead]:{style}}{bracket(figures[f'{lead}_interval'], ends)}"
            change = figures[METRICS[lead].change].get(first)
            share = change and f"{change['share']:+.0%}{bracket(change['interval'], '+.0%')}"
            rest = [format(figures[key], form) for key, (_, form) in columns.items()]
            rows.append([_label(agent), error, share or "", *rest])
        return rows


def summarise(flown: Iterable[Iterable[Outcome]], headline: str | None = None) -> list[Board]:
    """What `fly_trials` gave, as a board for each scorer and range.

    `headline` is "rmse", "rmse_free" or "error". By default it is the last that any outcome has.
    """
    outcomes = list(itertools.chain.from_iterable(flown))
    if headline is None:
        headline = max((one.headline for one in outcomes), key=list(METRICS).index, default="rmse")
    checks.one_of("headline", headline, METRICS)
    return [
        _board(flights, headline)
        for scored in grouped(outcomes, attrgetter("scorer")).values()
        for flights in grouped(scored, lambda one: one.is_swept and one.range_m).values()
    ]


def _board(outcomes: list[Outcome], headline: str) -> Board:
    """The board of the flights at one range, as one estimator scored them."""
    scores = {name: _scores(own) for name, own in grouped(outcomes, attrgetter("agent")).items()}
    agents: dict[str, dict[str, Any]] = {name: {} for name in scores}
    for metric in METRICS:
        if getattr(outcomes[0], metric) is not None:
            _add_metric(agents, metric, scores)
    for name, figures in agents.items():
        columns = scores[name].columns
        if "rmse_free" in figures:
            figures["error_db"] = pooled_rmse(columns["error_db"], columns["free_cells"])
        figures |= {key: float(np.mean(columns[key])) for key in ("samples", "flown_m")}
        figures["decide_s"] = float(np.median(columns["decide_s"]))  # the first also compiles
    ranges_m, weights = {one.range_m for one in outcomes}, {one.weights for one in outcomes}
    range_m = ranges_m.pop() if len(ranges_m) == 1 else None
    return Board(outcomes[0].scorer, range_m, sorted(weights), agents, headline)


def _scores(flights: list[Outcome]) -> Scores:
    columns = {key: [getattr(one, key) for one in flights] for key in flights[0].as_json()}
    return Scores(columns, columns["layout"])


def _add_metric(agents: dict[str, Any], metric: str, scores: dict[str, Scores]) -> None:
    """Give each agent its pooled error, that error's interval, and its change against the rest."""
    pooled = {name: getattr(one, metric)() for name, one in scores.items()}
    for name, own in pooled.items():
        agents[name] |= {metric: own.item(0), f"{metric}_interval": interval_of(own)}
        ratios = {other: own / one for other, one in pooled.items() if not (one <= 0).any()}
        agents[name][METRICS[metric].change] = {
            other: {"share": ratio.item(0) - 1, "interval": interval_of(ratio - 1)}
            for other, ratio in ratios.items()
            if other != name
        }


def draw_boards(boards: Sequence[Board], path: Path) -> None:
    """A column for each scorer, and a row for each metric from the headline on. Each agent has a
    curve against the metres flown, or a bar where there is one range."""
    from matplotlib.figure import Figure

    from uavradio_env.rendering import charts

    scorers = list(dict.fromkeys(board.scorer for board in boards))
    labels, has_curves = list(map(_label, boards[0].agents)), len(boards) > len(scorers)
    height = 7.6 if has_curves else 1.8 + 0.56 * len(labels)
    figure = Figure((1.8 + 4.6 * len(scorers), height), layout="constrained")
    sharing: dict[str, Any] = {"sharex": has_curves or "row", "sharey": "row"}
    panels = figure.subplots(len(boards[0].metrics), len(scorers), squeeze=False, **sharing)
    for column, scorer in zip(panels.T, scorers, strict=True):
        own = [board for board in boards if board.scorer == scorer]
        for axes, metric in zip(column, own[0].metrics, strict=True):
            if has_curves:
                _draw_curves(axes, own, metric)
            else:
                pairs = [(one[metric], one[f"{metric}_interval"]) for one in own[0].agents.values()]
                charts.draw_bars(axes, labels, pairs)
                axes.set_xlabel(METRICS[metric].title)
        names = ", ".join(name.partition("@")[0] for name in own[0].weights)
        title = f"Scored by {names if scorer == 'default' else scorer}"
        column[0].set_title(textwrap.fill(title, 44), parse_math=False)
    if has_curves:
        charts.plain_legend(figure.legend(panels[0, 0].lines, labels, loc="outside right center"))
    charts.save_figure(figure, path)


def _draw_curves(axes: Any, boards: Sequence[Board], metric: str) -> None:
    from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

    from uavradio_env.rendering.charts import draw_curve

    for number, agent in enumerate(boards[0].agents):
        metres, errors, ends = (
            [board.agents[agent][key] for board in boards]
            for key in ("flown_m", metric, f"{metric}_interval")
        )
        draw_curve(axes, metres, errors, np.transpose(ends) if all(ends) else None, number)
    axes.set(xscale="log", yscale="log", xlabel="Metres flown", ylabel=METRICS[metric].title)
    for axis, steps in ((axes.xaxis, (1, 2, 5)), (axes.yaxis, (1, 1.5, 2, 3, 4, 5, 7))):
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    if any(figures[metric] <= 0 for board in boards for figures in board.agents.values()):
        axes.set_yscale("linear")
    axes.grid(alpha=0.3)
    axes.label_outer()


def _label(agent: str) -> str:
    return agent + " (reference)" * is_bound(agent)
