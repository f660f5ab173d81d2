"""A volume's buildings in perspective, and where its cells fall in that picture.

The camera looks level, with its lens shifted down to the site, so that walls stay upright. Each
column of pixels then sees one straight line over the ground. The picture is made by walking along
those lines, away from the camera: a pixel shows the first cell whose roof rises as high as it.
"""

import math

import numpy as np
from PIL import Image
from scipy import ndimage

from uavradio_env.flight.airspace import roofs_m
from uavradio_env.maps.site import Site
from uavradio_env.rendering.pen import Theme

FINENESS = 2  # the picture is drawn this much larger and then shrunk, for smooth edges
BEARING, ELEVATION = math.radians(17), math.radians(41)  # the camera is east of south
AHEAD = -np.array([math.cos(BEARING), math.sin(BEARING)])  # as (row, col)
RIGHT = np.array([AHEAD[1], -AHEAD[0]])
DISTANCE, TOP = 2.4, 0.28  # the camera's, and the top layer's height, in lengths of the site
MARGIN = 0.03
SUN_SLOPE = 1.1  # the sun shines from the south-west
NO_FLY = (200, 100, 105)


class Perspective:
    """A view of a site. Points are (..., 3) as row, col and metres, and pixels (..., 2) as x and y.

    Attributes:
        picture: uint8 (height, width, 3), of the `size` (width, height).
        exaggeration: How many times too tall the heights are drawn.
    """

    def __init__(self, site: Site, size: tuple[int, int], theme: Theme) -> None:
        assert site.altitudes_m is not None
        roofs, (rows, cols), ceiling_m = roofs_m(site), site.shape[1:], site.altitudes_m[-1]
        top_m, length = max(ceiling_m, 0.6 * roofs.max()), max(rows, cols)
        self.exaggeration = max(round(TOP * length * site.cell_m / top_m), 1)
        # Heights are in cells from here on, and foreshortened as a tilted camera would see them.
        self._up = self.exaggeration / site.cell_m * math.cos(ELEVATION)
        distance = DISTANCE * max(length, 2.6 * top_m * self._up)
        self._eye = np.divide(roofs.shape, 2) - distance * AHEAD
        self._eye_height = distance * math.sin(ELEVATION)

        corners = [(r, c, z) for r in (-1, rows) for c in (-1, cols) for z in (0, ceiling_m)]
        towers = np.column_stack([np.argwhere(roofs > ceiling_m), roofs[roofs > ceiling_m]])
        slopes, depths = self._seen(np.vstack([corners, towers]))
        self._zoom = (1 - 2 * MARGIN) * (size / np.ptp(slopes, axis=0)).min()
        self._centre = np.divide(size, 2) - self._zoom * (slopes.min(0) + slopes.max(0)) / 2
        steps = np.linspace(depths.min(), depths.max(), FINENESS * size[1], dtype=np.float32)
        self.picture, self._depths = self._city(roofs * self._up, site.no_fly, size, steps, theme)
        self._tolerance = length / 80

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return self._centre + self._zoom * self._seen(points)[0]

    def is_hidden(self, points: np.ndarray) -> np.ndarray:
        """Return whether a building stands between each point and the camera."""
        x, y = np.moveaxis(self.pixels(points) * FINENESS, -1, 0).astype(int)
        pixels = np.ravel_multi_index((x, y), self._depths.shape, mode="clip")
        return self._depths.take(pixels) < self._seen(points)[1] - self._tolerance

    def _seen(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the slopes, rightwards and down, of the rays to points, and the points' depths."""
        level = points[..., :2] + 0.5 - self._eye
        offsets = np.stack([level @ RIGHT, self._eye_height - points[..., 2] * self._up], -1)
        depths = level @ AHEAD
        return offsets / depths[..., None], depths

    def _city(
        self,
        heights: np.ndarray,
        no_fly: np.ndarray | None,
        size: tuple[int, int],
        steps: np.ndarray,
        theme: Theme,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the picture, and the depth of what each of its fine pixels shows, as [x, y]."""
        x_slopes, y_slopes = (
            ((np.arange(FINENESS * count) + 0.5) / FINENESS - centre) / self._zoom
            for count, centre in zip(size, self._centre, strict=True)
        )
        padded = np.pad(heights, 1, constant_values=-np.inf)  # nothing stands beside the site
        rays = AHEAD[:, None] + RIGHT[:, None] * x_slopes
        places = (self._eye[:, None, None] + 1 + rays[..., None] * steps).astype(int)
        cells = np.ravel_multi_index(tuple(places), padded.shape, mode="clip")  # [x, step]
        skylines = np.maximum.accumulate((padded.take(cells) - self._eye_height) / steps, axis=1)
        hits = np.array([np.searchsorted(skyline[:-1], -y_slopes) for skyline in skylines])
        cells, depths = np.take_along_axis(cells, hits, 1), steps[hits]  # [x, y]

        # A ray comes down on a roof within one step. Lower than that, it has met a wall, or has
        # passed under the site's near edge.
        levels = self._eye_height - y_slopes * (depths - steps[1] + steps[0])
        is_wall = levels < padded.take(cells)
        faces = np.where(levels < 0, 0, cells + is_wall * padded.size)
        pixels = _faces(heights, no_fly, theme).reshape(-1, 3).take(faces.T, axis=0)
        return np.array(Image.fromarray(pixels).reduce(FINENESS)), depths


def _faces(heights: np.ndarray, no_fly: np.ndarray | None, theme: Theme) -> np.ndarray:
    """Return the uint8 colour of each cell's top, then of its walls, in a border of background."""
    tops = np.where(heights[..., None] > 0, theme.roof, theme.rule).astype(float)
    if no_fly is not None:
        tops[no_fly] = NO_FLY
    shade = heights.copy()
    for row in range(len(heights) - 2, -1, -1):
        shade[row, 1:] = np.maximum(heights[row, 1:], shade[row + 1, :-1] - SUN_SLOPE)
    tops[shade > heights] *= 0.8
    # A wall at a slant is a staircase of cells. It is lit as the smooth wall would be.
    south, east = (-ndimage.gaussian_filter(heights, 1.2, order) for order in ((1, 0), (0, 1)))
    light = 0.64 + 0.15 * (south - east) / (np.hypot(south, east) * 2**0.5 + 1e-9)
    # The low steps of a pitched roof are barely shaded, so that true walls stand out.
    steepness = ((heights - ndimage.minimum_filter(heights, 3)) / 3).clip(0, 1)
    walls = tops + (light[..., None] * theme.roof - tops) * steepness[..., None]
    faces = np.full((2, *np.add(heights.shape, 2), 3), theme.card, np.uint8)
    faces[:, 1:-1, 1:-1] = tops, walls
    return faces
