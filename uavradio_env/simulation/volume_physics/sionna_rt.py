"""Volumes from Sionna RT, NVIDIA's ray tracer, which is the `sionna` extra.

A scene's x runs east, y north and z up, in metres, with the ground at z = 0.

With `--model sionna`, the command traces with diffraction and diffuse reflection, to a depth of
four. Footprints become concrete, which Sionna defines from 1 to 100 GHz. The city may also be a
Sionna scene on flat ground, under either model, and `--at` then takes x, y and z. Sionna's city
scenes are built from OpenStreetMap (© OpenStreetMap contributors, ODbL).

Deep shadow is speckled, because few rays arrive there, and more `--rays` help. So is a layer within
about 3 m of the transmitter's height, which drawn transmitters avoid.

On a CPU, Sionna needs LLVM 17 or later. Versions 15 and 16 make it abort, so the command checks
first. On Debian, install `libllvm19`. If it is not found, set
`DRJIT_LIBLLVM_PATH=/usr/lib/x86_64-linux-gnu/libLLVM-19.so`.
"""

import math
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from uavradio_env.arguments import checks
from uavradio_env.maps.site import Site
from uavradio_env.simulation.antennas import SectorAntenna
from uavradio_env.simulation.volume_physics.transmitters import Transmitter

OWN_SCENES = ("munich", "etoile", "florence", "simple_street_canyon")
LEAST_LLVM = 17  # with 15 or 16, Dr.Jit aborts the process as it compiles
SCATTERING_COEFFICIENT = 0.3
DEPTH = 4
PROBES_PER_SIDE = 4  # of a cell, to find its highest roof
GROUND_MARGIN_M = 1000.0
LEAST_ROOF_M = 0.5

Corner = tuple[float, float]  # the x and y of a square window's north-west corner


class RayTracer:
    """A Sionna scene, whose square windows can be measured and traced."""

    def __init__(self, scene: Any) -> None:
        self._rt, self._scene = import_sionna(), scene
        box = scene.mi_scene.bbox()
        self.bounds = box.min.x, box.min.y, box.max.x, box.max.y
        for material in scene.radio_materials.values():
            material.scattering_coefficient = SCATTERING_COEFFICIENT

    @classmethod
    def of_scene(cls, scene: str) -> "RayTracer":
        """One of OWN_SCENES, or a Mitsuba .xml file."""
        rt = import_sionna()
        path = Path(getattr(rt.scene, scene) if scene in OWN_SCENES else scene)
        path.stat()
        try:
            return cls(rt.load_scene(str(path)))
        except (RuntimeError, SyntaxError) as error:
            raise ValueError(f"Sionna cannot load {path}: {error}") from error

    @classmethod
    def of_footprints(cls, polygons: np.ndarray, heights_m: np.ndarray) -> "RayTracer":
        """Concrete prisms on concrete ground."""
        rt, mi = import_sionna(), import_module("mitsuba")
        ground = shapely.box(*shapely.total_bounds(polygons)).buffer(GROUND_MARGIN_M).envelope
        roofs = _flat_triangles(np.append(polygons, ground), np.append(heights_m, 0))
        triangles = np.concatenate([roofs, _wall_triangles(polygons, heights_m)])
        # Sionna diffracts only at edges whose two faces share their vertices.
        vertices, faces = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
        mesh = mi.Mesh("city", len(vertices), len(triangles))
        buffers = mi.traverse(mesh)
        buffers["vertex_positions"] = vertices.astype(np.float32).ravel()
        buffers["faces"] = faces.astype(np.uint32).ravel()
        buffers.update()
        scene, concrete = rt.load_scene(), rt.ITURadioMaterial("walls", "concrete", thickness=0.1)
        scene.edit(add=rt.SceneObject(mi_mesh=mesh, name="city", radio_material=concrete))
        return cls(scene)

    def points(self, east: np.ndarray, north: np.ndarray) -> np.ndarray:
        """The (n, 2) x and y of places, which a user gives in the scene's own coordinates."""
        return np.column_stack([east, north])

    def heights_m(self, corner: Corner, cell_m: float, side: int) -> np.ndarray:
        """The highest roof in each cell of a window."""
        mi = import_module("mitsuba")
        top_m = self._scene.mi_scene.bbox().max.z + 1
        offsets_m = (np.arange(side * PROBES_PER_SIDE) + 0.5) * cell_m / PROBES_PER_SIDE
        x, y = np.meshgrid(corner[0] + offsets_m, corner[1] - offsets_m)
        above = mi.Point3f(mi.Float(x.ravel()), mi.Float(y.ravel()), top_m)
        fall_m = self._scene.mi_scene.ray_intersect(mi.Ray3f(above, mi.Vector3f(0, 0, -1))).t
        roofs_m = (top_m - fall_m.numpy()).reshape(side, PROBES_PER_SIDE, side, PROBES_PER_SIDE)
        highest_m = roofs_m.max(axis=(1, 3))
        return np.where(highest_m > LEAST_ROOF_M, highest_m, 0).astype(np.float32)

    def gains_db(self, corner: Corner, site: Site, source: Transmitter, rays: int) -> np.ndarray:
        """As `simulate_volume`, from `rays` for each layer. The gain is -inf where none arrived."""
        assert site.frequency_mhz is not None
        assert site.altitudes_m is not None
        rt, scene, (row, col, height_m) = self._rt, self._scene, source.position
        cell_m, side, frequency_mhz = site.cell_m, site.shape[-1], site.frequency_mhz
        try:
            scene.frequency = frequency_mhz * 1e6
        except ValueError as error:
            raise ValueError(f"Sionna's materials fail at {frequency_mhz:g} MHz: {error}") from None
        pattern = _pattern_name(source.antenna)
        scene.tx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern=pattern, polarization="V")
        position = [corner[0] + (col + 0.5) * cell_m, corner[1] - (row + 0.5) * cell_m, height_m]
        scene.remove("transmitter")
        scene.add(rt.Transmitter("transmitter", position=list(map(float, position))))
        middle, layers = (corner[0] + side * cell_m / 2, corner[1] - side * cell_m / 2), []
        for altitude_m in site.altitudes_m:
            traced = rt.RadioMapSolver()(
                scene,
                center=list(map(float, (*middle, altitude_m))),
                orientation=[0, 0, 0],
                size=[(side - 0.5) * cell_m] * 2,  # which it rounds up to whole cells
                cell_size=[cell_m] * 2,
                samples_per_tx=rays,
                max_depth=DEPTH,
                diffuse_reflection=True,
                diffraction=True,
                refraction=False,
            )
            layers.append(traced.path_gain.numpy()[0, ::-1])
        with np.errstate(divide="ignore"):
            return 10 * np.log10(np.array(layers))


def import_sionna() -> Any:
    """`sionna.rt`, once it is known that it can run."""
    checks.extra("sionna", "drjit", "Ray tracing")
    checks.extra("sionna", "sionna", "Ray tracing")
    dr = import_module("drjit")
    if not (dr.has_backend(dr.JitBackend.CUDA) or dr.has_backend(dr.JitBackend.Metal)):
        version = dr.detail.llvm_version()[0] if dr.has_backend(dr.JitBackend.LLVM) else None
        if version is None or version < LEAST_LLVM:
            found = "found none" if version is None else f"found LLVM {version}, which is too old"
            raise OSError(
                f"On the CPU, Sionna needs LLVM {LEAST_LLVM} or later, and it {found}. Install a "
                "recent one (on Debian, apt install libllvm19), and name its library in "
                "DRJIT_LIBLLVM_PATH, such as /usr/lib/x86_64-linux-gnu/libLLVM-19.so."
            )
    return import_module("sionna.rt")


def _pattern_name(antenna: SectorAntenna | None) -> str:
    """Sionna is given our own table of gains, under a name of its registry."""
    if antenna is None:
        return "iso"
    rt, mi, dr = import_sionna(), import_module("mitsuba"), import_module("drjit")
    table = antenna.pattern()
    (bearings, elevations), amplitudes = table.shape, mi.Float(np.sqrt(table).ravel())

    def field(zenith: Any, from_east: Any) -> Any:
        bearing = mi.UInt((1.25 - from_east / (2 * math.pi)) * bearings) % bearings
        elevation = dr.minimum(mi.UInt((dr.cos(zenith) + 1) / 2 * elevations), elevations - 1)
        return mi.Complex2f(dr.gather(mi.Float, amplitudes, bearing * elevations + elevation), 0)

    rt.register_antenna_pattern(
        "sector", lambda **options: rt.PolarizedAntennaPattern(v_pattern=field, **options)
    )
    return "sector"


def _flat_triangles(polygons: np.ndarray, heights_m: np.ndarray) -> np.ndarray:
    """Flat roofs as (n, 3 corners, xyz) triangles, anticlockwise from above."""
    triangulated = shapely.constrained_delaunay_triangles(polygons)
    pieces, owners = shapely.get_parts(triangulated, return_index=True)
    corners = shapely.get_coordinates(shapely.orient_polygons(pieces)).reshape(-1, 4, 2)[:, :3]
    return np.dstack([corners, np.repeat(heights_m[owners, None], 3, axis=1)])


def _wall_triangles(polygons: np.ndarray, heights_m: np.ndarray) -> np.ndarray:
    rings, owners = shapely.get_rings(shapely.orient_polygons(polygons), return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    feet = np.column_stack([points, np.zeros(len(points))])
    tops = np.column_stack([points, heights_m[owners[ring]]])
    start = np.flatnonzero(ring[:-1] == ring[1:])
    lower = np.stack([feet[start], feet[start + 1], tops[start + 1]], axis=1)
    return np.concatenate([lower, np.stack([feet[start], tops[start + 1], tops[start]], axis=1)])
