"""Generated cities and users' own: their streets, buildings and heights."""
