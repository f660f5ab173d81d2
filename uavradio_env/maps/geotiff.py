"""A GeoTIFF of dBm as a source of one map."""

from pathlib import Path

from uavradio_env.maps.source import GivenMaps


class GeoTiffMap(GivenMaps):
    def __init__(self, path: Path) -> None:
        from uavradio_env.fieldwork.geotiff import read_geotiff  # GDAL is slow to import

        super().__init__([read_geotiff(path)])
        self.description = path.name
