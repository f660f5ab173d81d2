"""`urban`'s masts above the roofs: the ranges of their constants, and what ray tracers add."""

import math
from typing import ClassVar

import numpy as np

from uavradio_env.simulation.antennas import ISOTROPIC
from uavradio_env.simulation.cities.city import City
from uavradio_env.simulation.map_physics import masts
from uavradio_env.simulation.map_physics.dominant_path import SPAN_DB
from uavradio_env.simulation.map_physics.physics import (
    NOTHING,
    PER_NEPER,
    Physics,
    Source,
    drawn,
    smoothed,
)
from uavradio_env.simulation.volume_physics.scattering import blurred, wall_power
from uavradio_env.simulation.volume_physics.sight_lines import Geometry
from uavradio_env.simulation.volume_physics.transmitters import median_roof_m

WALL_GRID = 96  # the most cells a side on which the masts' reflections are traced


class Masts(Physics):
    RANGES: ClassVar = {
        "exponent": (2.2, 2.0, 3.4, 0.75),
        "above_roofs_m": (15.0, 2.0, 40.0),  # about how far the masts rise above the median roof
        "harshness": (0.5, 0.0, 1.0),  # which scales the next four
        "step_db": (6.0, 0.0, 12.0),
        "bend_db": (10.0, 4.0, 30.0),
        "knife": (0.6, 0.0, 1.3),
        "built_db": (6.0, 0.0, 25.0),
        "knife_m": (0.01, 0.003, 0.1),
        "deepest_db": (math.inf, 15.0, 55.0, 0.15),  # a deeper shadow is silent
        "dipole": (0.0, 0.7, 1.0, 0.3),  # the depth of the null under an isotropic antenna
        "walls": (0.0, 0.2, 1.5, 0.1),  # the weight of what walls reflect and scatter
        "spill_db": (0.0, 0.1, 1.2, 0.5),  # what spills along streets loses this in a cell of 1 m,
        "spill_step_db": (0.0, 0.0, 10.0),  # and this at the start
        "blur": (0.0, 0.5, 1.2, 0.3),  # in cells
        "starved": (0.0, 0.0, 0.25, 0.05),  # the share of cells that few of a tracer's rays reach
    }
    FIXED_SCALE_DB = (-120.0, -20.0)
    IS_ON_ROOFS = True
    # In a ray tracer's maps, sharp shadows, echoes and speckle go together.
    TRACED_SHARE = 0.25
    TRACED_RANGES: ClassVar = {
        "exponent": (2.0, 2.0, 2.0),
        "above_roofs_m": (15.0, 3.0, 35.0),
        "harshness": (0.8, 0.65, 0.9),
        "step_db": (6.0, 4.0, 10.0),
        "bend_db": (0.0, 0.0, 5.0),
        "knife": (1.0, 0.6, 1.1),
        "built_db": (0.0, 0.0, 18.0),
        "deepest_db": (math.inf, 30.0, 60.0, 0.25),
        "walls": (1.0, 0.3, 1.5),
        "spill_db": (0.0, 0.4, 1.5, 0.6),
        "starved": (0.0, 0.0, 0.1, 0.7),
    }

    def __init__(self, rng: np.random.Generator | None, height_m: float) -> None:
        super().__init__(rng, height_m)
        if rng and rng.random() < self.TRACED_SHARE:
            self.constants |= {name: drawn(rng, *one) for name, one in self.TRACED_RANGES.items()}

    def field(self, city: City, source: Source, rng: np.random.Generator) -> np.ndarray:
        row, col, antenna = source
        own, heights_m = self.constants, city.heights_m
        assert heights_m is not None
        mast_m = median_roof_m(heights_m[::4, ::4]) + own["above_roofs_m"] * rng.uniform(0.8, 1.2)
        mast = (row, col, max(mast_m, float(heights_m[row, col]) + 3))
        paths = masts.find_profiles(heights_m, self.height_m, city.cell_m, mast)
        factor = 0.12 + 1.3 * own["harshness"] ** 1.5
        step, bend, knife = factor * own["step_db"], factor * own["bend_db"], factor * own["knife"]
        shadows = masts.Shadows(step, bend, knife, own["knife_m"], factor * own["built_db"])
        loss_db = masts.shadow_loss_db(paths, shadows)
        if own["spill_db"]:
            spilt_db = np.where(city.walls, np.float32(-np.inf), -loss_db - own["spill_step_db"])
            masts.spill(spilt_db, city.walls, own["spill_db"] * math.sqrt(city.cell_m))
            loss_db = np.minimum(loss_db, -spilt_db)
        is_heard = loss_db < own["deepest_db"]
        if antenna:
            degrees = (paths.launch_rad * np.float32(180 / math.pi) + 90.5).astype(np.int32)
            gains_db = own["antenna"] * antenna.cuts_db()[1][degrees]
            loss_db -= np.maximum(gains_db + self._towards(antenna, loss_db.shape, row, col), -30)
        elif own["dipole"]:
            null = 1.003 - own["dipole"] * np.sin(paths.launch_rad) ** 2
            loss_db -= masts.DB_PER_NEPER * np.log(null)
        field = np.where(is_heard, loss_db / -SPAN_DB, NOTHING)
        if own["walls"] and not antenna:
            echoes = own["walls"] * self._echoes(city, mast) * paths.distance_m**2
            echoed = np.where(echoes > 1e-7, PER_NEPER * np.log(echoes + 1e-9), NOTHING)
            field = np.maximum(field, echoed)
        return field + 1 - own["exponent"] * PER_NEPER * np.log(np.maximum(paths.distance_m, 1))

    def finish(self, total: np.ndarray, city: City, rng: np.random.Generator) -> np.ndarray:
        own, total = self.constants, np.where(city.walls, NOTHING, total)
        is_heard = total > NOTHING / 20
        if own["blur"]:
            total = smoothed(total, is_heard, own["blur"])
        if own["starved"] and is_heard.any():
            weak, strong = np.quantile(total[is_heard][::16], (own["starved"], 0.75)).tolist()
            one_ray = min(weak, strong - 30 / SPAN_DB)
            rays = np.exp(((total - one_ray) / PER_NEPER).clip(-4, 30) / 2)
            total += PER_NEPER * rng.standard_normal(total.shape, "f4") / np.sqrt(0.5 + rays)
            is_heard &= rng.random(total.shape, "f4") > np.exp(-np.minimum(rays, 50))
        return np.where(is_heard, total, NOTHING)

    def _echoes(self, city: City, mast: tuple[int, int, float]) -> np.ndarray:
        """The (H, W) power from walls, by the model of volumes on a coarser grid."""
        assert city.heights_m is not None
        (rows, cols), (row, col, mast_m) = city.heights_m.shape, mast
        step = math.ceil(max(rows, cols) / WALL_GRID)
        coarse_m = city.heights_m[::step, ::step].astype(np.float32)
        at = (float(row // step), float(col // step), mast_m)
        altitudes_m = np.array([self.height_m], float)
        power = wall_power(Geometry(coarse_m, altitudes_m, city.cell_m * step, at, ISOTROPIC))
        power = np.repeat(np.repeat(power, step, 0), step, 1)[:rows, :cols]
        return blurred(np.ascontiguousarray(power), 0.6 * step)[..., 0]
