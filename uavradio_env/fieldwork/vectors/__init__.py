"""Vector files: a site's area, buildings, masts and no-fly zones.

`gis_files` tells a file's format, and has `geojson`, `kml`, `openstreetmap`, `fence_files` or
`gdal` read it as a list of `features.Feature`. `shapes` puts those into a plane's metres.
`footprints`, `obstacles` and `masts` read heights and sizes from their tags.
"""
