"""Pictures of maps and flights: the live view, videos and figures."""

import os

FRAMES_PER_SECOND = 20

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
