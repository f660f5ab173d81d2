"""Real surveys: flight logs, places on Earth, and the files that other programs open."""
