"""One flight, written as each kind of logger writes it. A fix is (time, lat, lon, height, dBm)."""

import csv
import io
import json
import struct
import zipfile
from datetime import UTC, datetime

import numpy as np

START_S = 1_893_492_000  # 2030-01-01 10:00 UTC


def flight(count=20):
    """Lanes of 100 fixes, one a second."""
    step = np.arange(count)
    north, east = 46.2 + step // 100 % 100 * 2e-4, 11.3 + step % 100 * 2e-4
    columns = START_S + step, north.round(7), east.round(7), 30 + step % 2, -70 - step % 25
    return list(zip(*(one.tolist() for one in columns), strict=True))


def stamp(time_s, form="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(time_s, UTC).strftime(form)


def delimited(fixes):
    text = io.StringIO()
    rows = ((stamp(time), *rest) for time, *rest in fixes)
    csv.writer(text).writerows([("time", "lat", "lon", "alt", "rssi"), *rows])
    return text.getvalue()


def flat(fixes):
    return [dict(zip(("time", "lat", "lon", "alt", "rssi"), fix, strict=True)) for fix in fixes]


def lines(records):
    return "\n".join(map(json.dumps, records))


def things_stack(fixes):
    def uplink(step, time, north, east, up, dbm):
        place = {"latitude": north, "longitude": east, "altitude": up}
        gateways = [
            {
                "gateway_ids": {"gateway_id": name, "eui": f"{number:016X}"},
                "time": stamp(time + number / 1e3, "%Y-%m-%dT%H:%M:%S.%fZ"),
                "rssi": dbm - 9 * number,
                "channel_rssi": dbm - 9 * number,
                "snr": 7.5,
                "location": {"latitude": 46.1 + number, "longitude": 11.1, "altitude": 400},
            }
            for number, name in enumerate(["roof", "hill"][: 1 + step % 2])
        ]
        message = {
            "decoded_payload": place,
            "rx_metadata": gateways,
            "settings": {"timestamp": 1_100_000_000 + 1_000_000 * step},
            "locations": {"frm-payload": place, "user": {"latitude": 46.0, "longitude": 11.0}},
        }
        ids = {"device_id": "uav", "dev_eui": "70B3D57ED0000001"}
        return {"end_device_ids": ids, "received_at": stamp(time), "uplink_message": message}

    return [uplink(step, *fix) for step, fix in enumerate(fixes)]


def chirpstack(fixes):
    return [
        {
            "devEUI": "0102",
            "publishedAt": stamp(time),
            "rxInfo": [
                {"gatewayID": "aa", "rssi": dbm, "location": {"latitude": 1, "longitude": 2}}
            ],
            "objectJSON": json.dumps(
                {"gpsLocation": {"1": {"latitude": north, "longitude": east, "altitude": up}}}
            ),
        }
        for time, north, east, up, dbm in fixes
    ]


def geojson(fixes):
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [east, north, up]},
            "properties": {"time": stamp(time), "RSRP": dbm},
        }
        for time, north, east, up, dbm in fixes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def kml(fixes, body='<ExtendedData><Data name="RSRP"><value>{} dBm</value></Data></ExtendedData>'):
    marks = "".join(
        f"<Placemark>{body.format(dbm)}<TimeStamp><when>{stamp(time)}</when></TimeStamp>"
        f"<Point><coordinates>{east},{north},{up}</coordinates></Point></Placemark>\n"
        for time, north, east, up, dbm in fixes
    )
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Folder>{marks}</Folder></kml>'


def kml_track(fixes):
    return (
        '<kml xmlns:gx="http://www.google.com/kml/ext/2.2"><Placemark><gx:Track>'
        + "".join(f"<when>{stamp(fix[0])}</when>" for fix in fixes)
        + "".join(f"<gx:coord>{fix[2]} {fix[1]} {fix[3]}</gx:coord>" for fix in fixes)
        + '<ExtendedData><SchemaData><gx:SimpleArrayData name="rssi">'
        + "".join(f"<gx:value>{fix[4]}</gx:value>" for fix in fixes)
        + "</gx:SimpleArrayData></SchemaData></ExtendedData></gx:Track></Placemark></kml>"
    )


def gpx(fixes):
    points = "".join(
        f'<trkpt lat="{north}" lon="{east}"><ele>{up}</ele><time>{stamp(time)}</time>'
        f"<extensions><r:radio><r:rssi>{dbm}</r:rssi></r:radio></extensions></trkpt>\n"
        for time, north, east, up, dbm in fixes
    )
    spaces = 'xmlns="http://www.topografix.com/GPX/1/1" xmlns:r="urn:radio"'
    return f'<?xml version="1.0"?><gpx {spaces}><trk><trkseg>{points}</trkseg></trk></gpx>'


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return data.getvalue()


def workbook(**flights):
    import openpyxl

    book, data = openpyxl.Workbook(write_only=True), io.BytesIO()
    summary = book.create_sheet("Summary")
    for row in (["Flight", "Mean RSSI"], [1, -80]):
        summary.append(row)
    for name, fixes in flights.items():
        sheet = book.create_sheet(name)
        for row in (["Survey", 2030], [], ["Time", "Lat", "Lon", "Alt\n(m)", "RSSI", "Note"]):
            sheet.append(row)
        for time, *rest in fixes:
            sheet.append([datetime.fromtimestamp(time, UTC).replace(tzinfo=None), *rest, "a\nb"])
    book.save(data)
    return data.getvalue()


def geopackage(path, fixes, layer="log"):
    """In UTM, as a GIS would hold it."""
    import pyogrio
    import pyproj
    import shapely

    time, north, east, up, dbm = np.transpose(fixes)
    metres = pyproj.Transformer.from_crs(4326, 32632).transform(north, east)
    points, fields = shapely.to_wkb(shapely.points(*metres, up)), ["time", "RSRP"]
    options = {"driver": "GPKG", "geometry_type": "Point Z", "crs": "EPSG:32632", "layer": layer}
    pyogrio.raw.write(path, points, [time, dbm], fields, **options)
    return path


def raw_byte(dbm):
    """As a SiK radio reports it."""
    return 2 * (dbm + 127) + 100


def tlog(fixes, system=1, radio=lambda dbm: (raw_byte(dbm), raw_byte(dbm) - 5, 100, 40, 40)):
    """It begins in MAVLink 1, as a link does until both ends have spoken."""
    from pymavlink.dialects.v20 import ardupilotmega

    link, packets = ardupilotmega.MAVLink(None, system, 1), []

    def send(time, message, sender=system):
        link.srcSystem = sender
        packets.append(struct.pack(">Q", time * 10**6) + message.pack(link, not packets))

    send(fixes[0][0], link.heartbeat_encode(2, 3, 0, 0, 0))
    for time, north, east, up, dbm in fixes:
        place = round(north * 1e7), round(east * 1e7), (400 + up) * 1000, up * 1000
        send(time, link.global_position_int_encode(0, *place, 0, 0, 0, 0))
        send(time, link.rc_channels_raw_encode(0, 0, *[1500] * 8, 255))
        if radio:
            send(time, link.radio_status_encode(*radio(dbm), 0, 0), sender=51)
        send(time, link.named_value_float_encode(0, b"SINR", dbm + 60))
    return b"".join(packets)


def dataflash(fixes):
    formats = {
        128: ("FMT", "BBnNZ", "BB4s16s64s", "Type,Length,Name,Format,Columns"),
        1: ("GPS", "QBIHLLe", "QBIHiii", "TimeUS,Status,GMS,GWk,Lat,Lng,Alt"),
        2: ("POS", "QLLff", "Qiiff", "TimeUS,Lat,Lng,Alt,RelHomeAlt"),
        3: ("RAD", "QBB", "QBB", "TimeUS,RSSI,RemRSSI"),
        4: ("RSSI", "Qff", "Qff", "TimeUS,RXRSSI,RXLQ"),
    }

    def pack(kind, *values):
        return struct.pack(f"<BBB{formats[kind][2]}", 0xA3, 0x95, kind, *values)

    data = [
        pack(128, kind, 3 + struct.calcsize(f"<{layout}"), *map(str.encode, (name, types, fields)))
        for kind, (name, types, layout, fields) in formats.items()
    ]
    for time, north, east, up, dbm in fixes:
        boot_us, place = (time - START_S + 60) * 10**6, (round(north * 1e7), round(east * 1e7))
        week, of_week_s = divmod(time - 315_964_800 + 18, 7 * 86_400)
        data += [
            pack(1, boot_us, 3, of_week_s * 1000, week, *place, (400 + up) * 100),
            pack(2, boot_us, *place, 400 + up, up),
            pack(4, boot_us, (dbm + 127) / 100, 100),
            pack(3, boot_us, raw_byte(dbm), raw_byte(dbm) - 5),
        ]
    return b"".join(data)


def ulog(fixes, radio=("radio_status", "uint8_t rssi;uint8_t remote_rssi;")):
    topics = {
        "vehicle_global_position": ("ddf", "double lat;double lon;float alt;"),
        "vehicle_gps_position": ("Q", "uint64_t time_utc_usec;"),
        "home_position": ("f", "float alt;"),
        radio[0]: ("BB", radio[1]),
    }

    def entry(kind, body):
        return struct.pack("<Hc", len(body), kind) + body

    data = [b"ULog\x01\x12\x35\x01" + bytes(8)]
    data += [
        entry(b"F", f"{name}:uint64_t timestamp;{t[1]}".encode()) for name, t in topics.items()
    ]
    data += [entry(b"A", struct.pack("<BH", 0, n) + name.encode()) for n, name in enumerate(topics)]
    for time, north, east, up, dbm in fixes:
        values = (north, east, 400 + up), [time * 10**6], [400], (raw_byte(dbm), raw_byte(dbm) - 5)
        for number, ((layout, _), own) in enumerate(zip(topics.values(), values, strict=True)):
            boot_us = (time - START_S + 60) * 10**6
            data.append(entry(b"D", struct.pack(f"<HQ{layout}", number, boot_us, *own)))
    return b"".join(data)
