"""Pictures of maps and flights: the live view, videos and figures.

A `Snapshot` holds one moment of an episode, and `panels` colours its maps. The functions in
`painters` draw maps, cities and charts with any `Pen`: on pixels for the `dashboard`, and as
vectors for the figures. The pictures of real sites, in `site_maps` and `site_figures`, are apart.
"""

import os

FRAMES_PER_SECOND = 20

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
