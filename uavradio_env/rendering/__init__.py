"""Pictures of maps and flights: the live view, videos and figures."""
