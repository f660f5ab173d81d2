import numpy as np
import pyproj
import pytest
import rasterio
from rasterio.transform import from_bounds, xy

from tests.fieldwork.sites import degrees, metres
from uavradio_env.fieldwork.earth import Plane
from uavradio_env.fieldwork.rasters.terrain import read_terrain

HOME = (39.7, -105.2)
POINTS = np.array([(0, 0), (300, -120), (-410, 77.0)])


def slope_m(points):
    return 1800 + points @ (0.1, -0.03)


def write_terrain(path, home, elevation, crs="EPSG:4326", unit=None, **options):
    """A grid of 200 by 150 cells that reaches 600 m from home. `elevation` takes (n, 2) metres."""
    change = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True)
    (west, east), (south, north) = change.transform(*degrees(home, [(-600, -600), (600, 600)]).T)
    transform = from_bounds(west, south, east, north, 200, 150)
    centres = xy(transform, *np.mgrid[:150, :200].reshape(2, -1))
    centres = metres(home, *change.transform(*centres, direction="INVERSE"))
    options |= {"crs": crs, "transform": transform, "dtype": "float32"}
    with rasterio.open(path, "w", "GTiff", 200, 150, 1, **options) as file:
        file.write(elevation(centres).reshape(150, 200), 1)
        if unit:
            file.units = [unit]
    return path


@pytest.mark.parametrize(
    ("crs", "unit", "unit_m"),
    [
        ("EPSG:4326", None, 1),
        ("EPSG:32613", None, 1),
        ("EPSG:2232", "ft", 0.3048),
        ("EPSG:2232", "metre", 1),
        ("EPSG:2232+6360", None, 1200 / 3937),
    ],
)
def test_elevations_are_metres_in_any_system(tmp_path, crs, unit, unit_m):
    path = write_terrain(tmp_path / "a.tif", HOME, lambda at: slope_m(at) / unit_m, crs, unit)
    found = read_terrain(path, Plane.centred(*HOME))(POINTS)
    np.testing.assert_allclose(found, slope_m(POINTS), atol=0.02)


def test_a_grid_in_feet_must_state_the_unit_of_its_elevations(tmp_path):
    with pytest.raises(ValueError, match="no known unit"):
        read_terrain(write_terrain(tmp_path / "a", HOME, slope_m, "EPSG:2232"), Plane.utm(*HOME))


@pytest.mark.parametrize(("void", "nodata"), [(0, 0), (-32768, None), (np.nan, None)])
def test_there_is_no_elevation_in_a_void_or_beyond_the_edge(tmp_path, void, nodata):
    def elevation(points):
        return np.where(points[:, 0] > 250, void, slope_m(points))

    path = write_terrain(tmp_path / "a.tif", HOME, elevation, nodata=nodata)
    terrain = read_terrain(path, Plane.centred(*HOME))
    assert terrain(POINTS[:1]) == pytest.approx(1800, abs=0.02)
    for points in POINTS, np.array([(0, 0), (-700, 0.0)]):
        with pytest.raises(ValueError, match=r"no elevation at 39\."):
            terrain(points)
