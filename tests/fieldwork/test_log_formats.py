"""The same flight from every format, and a short refusal of whatever is not read."""

import gzip
import json
import sys

import numpy as np
import pandas as pd
import pytest

from tests.fieldwork import log_files as files
from uavradio_env import read_log
from uavradio_env.fieldwork.log_formats import opening
from uavradio_env.fieldwork.logs.flight_log import LogWarning

pytestmark = pytest.mark.filterwarnings("ignore::uavradio_env.fieldwork.logs.flight_log.LogWarning")
FIXES = files.flight()
FLAT, UPLINKS = files.flat(FIXES), files.things_stack(FIXES)
TABLE = "<description><![CDATA[<table><tr><td>SNR</td><td>-3</td></tr><tr><td><b>RSRP</b></td>"
FORMATS = {
    "CSV": lambda: files.delimited(FIXES),
    "gzip": lambda: gzip.compress(files.delimited(FIXES).encode()),
    "gzipped GPX": lambda: gzip.compress(files.gpx(FIXES).encode()),
    "JSON": lambda: json.dumps(FLAT, indent=1).encode("utf-16"),
    "JSON in an envelope": lambda: json.dumps({"tags": [{"by": "me"}], "data": {"rows": FLAT}}),
    "JSON by key": lambda: json.dumps({f"id{n}": row for n, row in enumerate(FLAT)}),
    "JSON by column": lambda: json.dumps(pd.DataFrame(FLAT).to_dict("list")),
    "JSON from pandas": lambda: pd.DataFrame(FLAT).to_json(),
    "JSON with a header": lambda: json.dumps([list(FLAT[0]), *FIXES]),
    "JSON from MongoDB": lambda: files.lines(
        {name: {"$numberDouble": str(value)} for name, value in row.items()} for row in FLAT
    ),
    "JSON Lines": lambda: files.lines(FLAT),
    "The Things Stack's storage": lambda: files.lines({"result": one} for one in UPLINKS),
    "uplinks in turn": lambda: "\n".join(json.dumps(one, indent=2) for one in UPLINKS),
    "uplinks after their topics": lambda: "\n".join(f"v3/up {json.dumps(one)}" for one in UPLINKS),
    "ChirpStack": lambda: json.dumps(files.chirpstack(FIXES)),
    "GeoJSON": lambda: files.geojson(FIXES),
    "KML": lambda: files.kml(FIXES),
    "KML names": lambda: files.kml(FIXES, "<name>{}</name>"),
    "KML descriptions": lambda: files.kml(
        FIXES, "<description>N: -9 dBm Level\xa0={}</description>"
    ),
    "KML tables": lambda: files.kml(FIXES, TABLE + "<td>{}</td></tr></table>]]></description>"),
    "KML lines": lambda: (
        files.kml(FIXES).replace("Point>", "LineString>").replace("</coo", " 11.4, 46.3, 9</coo")
    ),
    "KML track": lambda: files.kml_track(FIXES),
    "KMZ": lambda: files.zipped(doc_kml=files.kml(FIXES), icon_png="picture"),
    "GPX": lambda: files.gpx(FIXES),
    "xlsx": lambda: files.workbook(Log=FIXES),
}
AUTOPILOTS = {"bin": files.dataflash, "tlog": files.tlog, "ulg": files.ulog}


@pytest.fixture
def write(tmp_path):
    def write(content, name="log"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def assert_flown(log, signal=lambda dbm: dbm):
    found = np.c_[log.time_s, log.latitude, log.longitude, log.height, log.signal]
    np.testing.assert_allclose(found, [(*fix[:4], signal(fix[4])) for fix in FIXES], 0, 1e-6)


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_flight(write, kind):
    log = read_log(write(FORMATS[kind]()))
    assert_flown(log)
    assert log.is_dbm


@pytest.mark.parametrize("kind", AUTOPILOTS)
def test_an_autopilot_gives_the_flight_in_raw_bytes(write, kind):
    with pytest.warns(LogWarning, match="not in dBm"):
        log = read_log(write(AUTOPILOTS[kind](FIXES)))
    assert_flown(log, files.raw_byte)
    assert not log.is_dbm


@pytest.mark.parametrize("kind", [*AUTOPILOTS, "GPX", "KML track", "GeoJSON", "xlsx"])
def test_any_format_can_give_the_positions(write, kind):
    track = write(AUTOPILOTS[kind](FIXES) if kind in AUTOPILOTS else FORMATS[kind](), "track")
    readings = files.lines({"time": fix[0] * 1000, "rsrp": fix[4] - 1} for fix in FIXES)
    assert_flown(read_log(write(readings), positions=track), lambda dbm: dbm - 1)


def test_another_field_of_an_autopilot_can_be_named(write):
    path = write(files.tlog(FIXES))
    assert_flown(read_log(path, "remrssi"), lambda dbm: files.raw_byte(dbm) - 5)
    assert_flown(read_log(path, "NAMED_VALUE_FLOAT.SINR"), lambda dbm: dbm + 60)


def test_expresslrs_gives_its_dbm_and_not_its_link_quality(write):
    log = read_log(write(files.tlog(FIXES, radio=lambda dbm: (254 - dbm % 2 * 2, -dbm, 100, 9, 0))))
    assert_flown(log)
    assert log.is_dbm


def test_an_antenna_tracker_is_not_the_vehicle(write):
    tracker = [(time, 46.1, 11.2 + time % 2 * 1e-5, 2, dbm) for time, *_, dbm in FIXES]
    log = read_log(write(files.tlog(tracker, system=2, radio=None) + files.tlog(FIXES)))
    assert_flown(log, files.raw_byte)


def test_a_geopackage_gives_the_flight_from_the_layer_that_is_named(tmp_path):
    path = files.geopackage(tmp_path / "log.gpkg", FIXES)
    assert_flown(read_log(path))
    with pytest.raises(ValueError, match=r"2 layers.*--sheet"):
        read_log(files.geopackage(path, FIXES[:3], "masts"))
    assert_flown(read_log(path, sheet="log"))


@pytest.mark.parametrize(("more", "per_metre"), [("GPS_numSat", 10), ("GPS_fixType", 1)])
def test_betaflight_s_and_inav_s_blackboxes(write, more, per_metre):
    rows = [f"{t * 10**6}, {dbm}, 2, {n}, {e}, {up * per_metre}" for t, n, e, up, dbm in FIXES]
    header = f"time (us), rssi, {more}, GPS_coord[0], GPS_coord[1], GPS_altitude"
    assert_flown(read_log(write("\n".join([header, *rows]))))


@pytest.mark.parametrize(("mode", "is_from_sea"), [("absolute", True), ("relativeToGround", False)])
def test_kml_says_where_its_heights_count_from(write, mode, is_from_sea):
    text = files.kml(FIXES).replace("<Point>", f"<Point><altitudeMode>{mode}</altitudeMode>")
    assert_flown(log := read_log(write(text)))
    assert log.height_is_from_sea is is_from_sea


def test_ardupilot_s_log_is_read_past_a_damaged_message(write):
    whole, early = files.dataflash(FIXES), files.dataflash(FIXES[:2])
    assert_flown(read_log(write(early + b"\xa3\x95\x63" + whole[len(early) :])), files.raw_byte)


def test_a_missing_library_names_its_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyulog", None)
    with pytest.raises(ValueError, match=r"PX4 ULog.*\[autopilot\]"):
        read_log(write(files.ulog(FIXES)))


def test_each_gateway_is_a_cell(write):
    log = read_log(write(json.dumps(UPLINKS)), "rx_metadata.rssi", "every")
    assert log.cell_counts == {"roof": 20, "hill": 10}
    assert log.of_cell("hill").signal.tolist() == [fix[4] - 9 for fix in FIXES[1::2]]
    assert_flown(log.of_cell("all"))


def test_a_gateway_s_place_is_not_taken_for_the_device_s(write):
    uplinks = [{"rx_metadata": one["uplink_message"]["rx_metadata"]} for one in UPLINKS]
    with pytest.raises(ValueError, match=r"usual name for the latitude.*--positions"):
        read_log(write(json.dumps(uplinks)))


def test_two_sheets_of_logs_are_a_question(write):
    path = write(files.workbook(Low=FIXES[:5], High=FIXES))
    with pytest.raises(ValueError, match=r"--sheet.*'Low', 'High'\.$"):
        read_log(path)
    assert_flown(read_log(path, sheet="high"))


@pytest.mark.parametrize("kind", ["JSON Lines", "GPX", "KML"])
def test_a_log_that_was_cut_off_gives_its_whole_rows(write, kind):
    text = FORMATS[kind]()
    with pytest.warns(LogWarning, match="cut off|not whole"):
        assert len(read_log(write(text[: text.rindex("11.3038")]))) == 19


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"lat,lon,rssi")[:-9], "cannot be unpacked"),
        (gzip.compress(gzip.compress(b"lat,lon,rssi")), "compressed. Unpack"),
        (files.zipped(log_csv="lat,lon,rssi"), "zip archive.*Unpack"),
        (files.zipped(**{"xl/workbook_xml": "<"}), "damaged or locked workbook"),
        (b"SQLite format 3\0", "SQLite database. Export"),
        (b"SQLite format 3".ljust(68) + b"GPKG", r"\(GeoPackage\) is damaged"),
        ("$GPGGA,100000,4612.0,N,01118.0,E,1", "NMEA.*GPX"),
        (b"DJI" + bytes(range(256)), "binary file"),
        ("<html><body>Sign in</body></html>", "not KML or GPX"),
        ("<kml><Placemark><LineString/></Placemark></kml>", r"\(KML\) holds no points"),
        ("<gpx><wpt></trk></gpx>", r"\(GPX\) is damaged.*line 1"),
        (json.dumps(FLAT, indent=1)[:-20], r"\(JSON\) is cut off.*line"),
        ("[" * 10**5, "nested too deeply"),
        ("[]", "no records"),
        (json.dumps([{f"{'x' * 90}{n}": 1 for n in range(900)}]), r"\(JSON\).*--signal.*892 more"),
        (json.dumps([{f"x{n}": 1 for n in range(2001)}]), "limit of 2,000 columns"),
        (files.tlog(FIXES[:1]), "no RSSI that varies.*--positions"),
        (files.ulog(FIXES, ("px4io_status", "uint8_t rssi_v;uint8_t x;")), "no RSSI that varies"),
        (files.tlog(FIXES) + files.tlog(FIXES, system=2), "several vehicles"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_what_is_not_read_gets_one_short_line(write, content, message):
    path = write(content)
    with pytest.raises(ValueError, match=message) as refusal:
        read_log(path)
    assert len(str(refusal.value).replace(str(path), "")) < 500


@pytest.mark.parametrize(
    ("kind", "limit"),
    [("JSON", "MAX_JSON_BYTES"), ("KMZ", "MAX_BYTES"), ("gzipped GPX", "MAX_BYTES")],
)
def test_too_large_a_file_is_refused(write, monkeypatch, kind, limit):
    monkeypatch.setattr(opening, limit, 2000)
    with pytest.raises(ValueError, match="limit"):
        read_log(write(FORMATS[kind]()))


def test_an_ardupilot_text_log_with_a_banner(write):
    pytest.importorskip("pymavlink")
    lines = [
        "58\n\nArduCopter V3.1.2\nFMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format",
        "FMT, 130, 45, GPS, BIHLLeeI, Status,TimeMS,Week,Lat,Lng,RelAlt,Alt,T",
        "FMT, 134, 16, RAD, IB, TimeMS,RSSI",
    ]
    for step in range(9):
        lines.append(f"GPS, 3, {step + 1}000, 1774, 47.0, 8.00{step}, 30.0, 579.0, {step}000")
        lines.append(f"RAD, {step}500, {100 + step}")
    with pytest.warns(UserWarning, match="not in dBm"):
        log = read_log(write("\n".join(lines)))
    assert (log.signal[3], log.longitude[3], log.height[3]) == pytest.approx((103, 8.0035, 30))
