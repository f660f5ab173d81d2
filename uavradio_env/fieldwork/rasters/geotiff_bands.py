"""How our own GeoTIFFs describe their bands."""

from uavradio_env.fieldwork.rasters.geotiff import ROOFS as ROOFS
from uavradio_env.fieldwork.rasters.geotiff import SIGNAL as SIGNAL
