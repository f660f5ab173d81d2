"""A plan in words and as a picture, for the pilot to check before flying it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from agents.missions.budget import Budget, length_m
from agents.missions.grounds import Grounds
from agents.missions.planning import Plan
from rme_models.fieldwork.outputs.findings import listed
from uavradio_env.rendering.site_figures import draw_route


def summary(plan: Plan, budget: Budget) -> Iterator[str]:
    """Say what the route does, what it keeps clear of, what it leaves and what it relies on."""
    yield f"{_headline(plan)}."
    if unflown := np.setdiff1d(plan.grounds.heights_m, plan.route[:, 2]).tolist():
        yield f"It does not fly at {_heights(unflown)}: the other heights tell more for the cost."
    if plan.earlier is not None:
        yield f"It heeds {len(plan.earlier):,} earlier readings, at {_heights(plan.earlier[:, 2])}."
    yield from _clearances(plan)
    yield from _reserve(budget, plan.flown)
    yield from _failsafe(plan)
    if plan.mission.autopilot == "generic":
        yield "Give --autopilot ardupilot or px4, or QGroundControl will warn on upload."


def draw_plan(path: Path, plan: Plan) -> None:
    """Draw the route among the obstacles, with the geofence and any earlier readings."""
    zones, masts = _zones(plan.grounds), np.array([mast.point for mast in plan.grounds.masts])
    draw_route(path, _headline(plan), zones, plan.fence, plan.route, plan.earlier, masts)


def _headline(plan: Plan) -> str:
    words = f"{length_m(plan.flown):,.0f} m, {len(plan.route)} waypoints, "
    words += f"{_heights(plan.route[:, 2])} above "
    words += "the ground" if plan.grounds.relief.has_terrain else "home"
    if math.isfinite(plan.clearance_m):
        words += f", at least {_rounded_down(plan.clearance_m)} m from every obstacle"
    return words


def _zones(grounds: Grounds) -> dict[str, Any]:
    """What the picture shows, by the names in its legend."""
    count = len(grounds.buildings) - len(grounds.masts)
    shapes, masts = np.split(grounds.buildings, [count])
    closed = np.searchsorted(grounds.heights_m, grounds.lowest_m[:count])  # so many heights each
    is_closed = closed == len(grounds.heights_m)
    return {
        "area": [grounds.area],
        "open to the route": [grounds.regions[-1]],
        "where a mast may reach": masts,
        "obstacles below every height": shapes[closed == 0],
        "obstacles at some heights": shapes[(closed > 0) & ~is_closed],
        "obstacles at every height": shapes[is_closed],
        "no-fly zones": [grounds.no_fly],
    }


def _clearances(plan: Plan) -> Iterator[str]:
    grounds = plan.grounds
    for place, mast in enumerate(grounds.masts, -len(grounds.masts)):
        latitude, longitude = grounds.plane.degrees(mast.point[None])[0]
        lowest_m = grounds.lowest_m[place]
        yield (
            f"{f'Below {lowest_m:.0f} m' if lowest_m < math.inf else 'At every height'} it keeps "
            f"clear of where a mast may reach: up to {mast.reach_m:,.0f} m from {latitude:.5f} "
            f"{longitude:.5f}."
        )
    if not grounds.is_ground_known:
        yield "With neither --terrain nor --flat-ground, it passes over no obstacle."
    elif unknown := np.isnan(grounds.roofs_m).sum():
        yield f"{unknown:,} of the obstacles state no height, and are never flown over."
    if math.isfinite(plan.above_roofs_m):
        yield f"It passes over obstacles, at least {_rounded_down(plan.above_roofs_m)} m above."
    if grounds.reachable_share < 0.95:
        yield f"{grounds.reachable_share:.0%} of the open area can be reached."


def _failsafe(plan: Plan) -> Iterator[str]:
    mission, stranded = plan.mission, plan.grounds.stranded_share
    if plan.failsafe_crosses:
        yield (
            f"A straight return could meet {listed(plan.failsafe_crosses)}. Set every failsafe "
            f"to {mission.failsafe}."
        )
    else:
        yield f"A straight return at {mission.return_m} m above home is clear from all the route."
    if stranded >= 0.005:
        yield (
            f"The route avoids the {stranded:.0%} of the open area that has no straight way home. "
            "Another home point may lose less. If your UAV lands in place or retraces its path, "
            "give --failsafe land or retrace."
        )
    yield (
        f"Load your autopilot's parameter file. It sets the return height, and a fence of "
        f"{sum(map(len, mission.fence))} points, {mission.radius_m:,} m in radius and "
        f"{mission.ceiling_m} m high."
    )


def _reserve(budget: Budget, route: np.ndarray) -> Iterator[str]:
    if budget.range_m:
        yield f"{budget.range_m - length_m(route):,.0f} m of the range are left in reserve."
    if budget.battery_wh:
        used_wh = budget.energy_wh(route)
        left = 1 - used_wh / budget.battery_wh
        yield (
            f"It takes {used_wh:.1f} Wh at {budget.commanded_m_s:g} m/s, and leaves {left:.0%} of "
            "the battery."
        )
    if budget.battery_wh and not budget.hover_minutes:
        yield (
            f"That takes the battery to last {60 * budget.battery_wh / budget.costs.sample_j:.0f} "
            "minutes in a hover, which is a guess. Give yours as --hover-minutes."
        )


def _rounded_down(metres: float) -> str:
    return f"{math.floor(metres * 10) / 10:g}"


def _heights(heights_m: Any) -> str:
    return f"{listed([f'{one:g}' for one in np.unique(heights_m)])} m"
