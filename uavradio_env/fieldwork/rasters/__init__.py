"""GeoTIFF files: maps, volumes and terrain."""
