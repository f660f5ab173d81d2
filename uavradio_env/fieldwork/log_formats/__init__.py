"""Each format of log, read into a `Table`.

The format is told from the content, whatever the file is called, and it may be gzipped.

- **Delimited text** may have commas, semicolons, tabs, bars or spaces. Decimal commas, titles,
  footers, ragged rows and line breaks in quoted cells all work. So do Betaflight's and INAV's
  decoded blackboxes.
- **JSON and JSON Lines** give their records, however nested. Each item of a list of gateways or
  cells is a row, as in The Things Stack, ChirpStack and AERPAW's phone logs. A field is named by
  the shortest end of its path that no other has, such as `rssi`. A gateway's own place and time
  become `gateway latitude` and so on, and are used only if you name them. LoRaWAN payloads must
  already be decoded.
- **GeoJSON** gives its points in WGS 84, with their properties.
- **A GeoPackage** gives a layer of points, in any coordinate system.
- **KML and KMZ** give points, the starts of lines, and `gx:Track`s, with their `ExtendedData`. A
  name or description may hold `RSRP: -80`, or a bare `-80 dBm` whose folder names the quantity.
- **GPX** gives track points, route points and waypoints, with their extensions, names and
  descriptions.
- **A workbook** (`.xlsx`, `.xls` or `.ods`) gives the sheet that holds a log. `sheet` chooses among
  several, as it does among a GeoPackage's layers.

JSON Lines, KML and GPX that were cut off give their whole rows, with a warning.
"""
