import numpy as np
import pytest

from uavradio_env import read_log
from uavradio_env.fieldwork.logs import table
from uavradio_env.fieldwork.logs.flight_log import SeveralCellsWarning

POOLED = {"cell_id": "all", "technology": "all"}
POWDER = {"latitude": "tx_x_coord", "longitude": "tx_y_coord"}
ROWS = [(f"{52.1 + n / 1e4:.4f}", f"{-1.3 - n / 1e4:.4f}", f"{-80.5 - n}") for n in range(6)]
CLEAN = "lat,lon,rssi\n" + "".join(f"{a},{b},{c}\n" for a, b, c in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "log.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path, **options)

    return read


def rows(template, header):
    return "\n".join([header, *(template.format(*row) for row in ROWS)])


@pytest.mark.filterwarnings("ignore::uavradio_env.fieldwork.logs.flight_log.LogWarning")
@pytest.mark.parametrize(
    ("name", "options", "counts", "levels", "extent_m"),
    [
        ("uav_lte_75m_one_cell", {}, (1977, 652), (-98, -86, -76), (932, 1451)),
        ("uav_lte_50m_many_cells", {"cell_id": "all"}, (1925, 725), (-93, -82, -69), (826, 1337)),
        ("uav_lte_50m_many_cells", {"cell_id": 173}, (1925, 290), (-90, -80, -73), (825, 908)),
        (
            "uav_lte_50m_many_cells",
            {"signal": "RSRP", "cell_id": 409},
            (1925, 248),
            (-93, -84, -77),
            (719, 1150),
        ),
        ("uav_edgetx_wing", {}, (823, 821), (-76, -51, -8), (790, 591)),
        ("uav_edgetx_wing", {"missing": ()}, (823, 823), (-127, -51, -8), (790, 591)),
        ("uav_edgetx_wing", {"signal": "2RSS(dB)"}, (823, 823), (-82, -54, -13), (790, 591)),
        ("drive_gnettrack_5g", POOLED, (1155, 1152), (-116, -85, -51), (5963, 2581)),
        ("drive_gnettrack_5g", {"cell_id": 838538}, (1155, 433), (-85, -67, -51), (3008, 505)),
        (
            "ground_powder_462mhz",
            POWDER | {"signal": "cbrssdr1-honors-comp"},
            (418, 418),
            (-98.14, -83.02, -35.04),
            (3054, 2469),
        ),
        (
            "ground_powder_462mhz",
            POWDER | {"signal": "madsen-nuc1-b210"},
            (418, 67),
            (-93.72, -91.46, -82.35),
            (1539, 1464),
        ),
    ],
)
def test_measured_logs(shared, name, options, counts, levels, extent_m):
    log = read_log(shared / "flight-logs" / f"{name}.csv", **options)
    assert (log.rows, len(log)) == counts
    assert np.percentile(log.signal, [0, 50, 100]) == pytest.approx(levels, abs=0.006)
    spans = (np.ptp(log.longitude) * np.cos(np.radians(log.latitude.mean())), np.ptp(log.latitude))
    assert np.radians(spans) * 6_371_000 == pytest.approx(extent_m, rel=0.01)


SAVED_AS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": rows('"{}","{}","{}"', "lat,lon,rssi").replace(".", ","),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "aligned with spaces": rows("  {}   {}  {}", "lat  lon   rssi"),
    "a byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Windows' code page": rows("{}°,{}°,{} dBm", "Lat (°),Long (°),RSSI (dBm)").encode("cp1252"),
    "titles and footers": f'sep=,\nRSSI survey,3,2026\n,,\n{CLEAN}\n,,\nSaved by "me,\nC:\\logs\n',
    "ragged rows": "lat,lon,rssi,n1 rssi,n2 rssi\n"
    + "".join(f"{a},{b},{c}" + ",-99" * n + "\n" for n, (a, b, c) in enumerate(ROWS)),
    "a # in the header": rows("{},{},7,{},9", "GPS_LAT,GPS_LNG,#sats,RSSI,SNR"),
    "one column of positions": rows("{} {},{}", "GPS,1RSS(dB)"),
    "hemispheres": rows("{} N,{}W,{}", "lat,lon,rssi").replace(",-1.", ",1."),
    "a ground station beside it": rows("52,-1,{},{},{}", "home_lat,home_lon,lat,lon,rssi"),
    "RSRP before RSSI": rows("{},{},-60,-99,{}", "lat,lon,RSSI,neighbour RSRP,RSRP"),
    "tabs, with spaces in the fields": rows(
        "{}\t{}\t20\t{}\tBand 3", "lat\tlon\tTx power\trssi\ttech"
    ),
    "numpy's header": rows("{} {} {} 7", "# lat lon rssi snr"),
    "camel case": rows(
        "1,2,{},{},-9,{}", "gateway_lat,gateway_lon,nodeLat,nodeLon,rssi,servingRsrp"
    ),
    "bars beside dBm": rows("{},{},3,{}", "lat,lon,level,Power (dBm)"),
    "a column of hemispheres": rows("{},N,{},W,{}", "lat,N/S,lon,E/W,rssi").replace(",-1.", ",1."),
    "a cut-off last line": CLEAN + "52.1,-1.3,-7",
    "two stray quotation marks": rows('{},{},{},5" x,"oops', "lat,lon,rssi,antenna,note"),
    "line breaks in cells": rows(
        '"a\n\n""b"", c",{},{},"d\r\ne",{}', 'note,lat,lon,x,"RSSI\n(dBm)"'
    ),
    "a stray quotation mark": rows('{},{},{},5" whip', "lat,lon,rssi,antenna"),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_any_way_of_saving_gives_the_clean_result(read, saved_as):
    log = read(SAVED_AS[saved_as])
    np.testing.assert_array_equal(np.c_[log.latitude, log.longitude, log.signal], np.float64(ROWS))


def test_dropped_rows_are_counted_by_reason(read):
    bad = [
        "0,0,-80",
        ",,-80",
        "52.1,-1.3,n/a",
        "52.1,-1.3,2147483647",
        "52.1,-1.3,0",
        "5.2,-1.3,-80",
    ]
    log = read(CLEAN + "\n".join(bad))
    assert (len(log), list(log.dropped.values())) == (6, [1, 1, 1, 2, 1])
    assert "dropped 2: a placeholder or impossible reading (0, 2.14748e+09)" in log.summary()


def test_a_usual_placeholder_is_a_reading_where_others_come_close(read):
    assert read(CLEAN + "52.1,-1.3,-127").signal.min() == -85.5
    assert read(CLEAN + "52.1,-1.3,-127\n52.1,-1.3,-133").dropped == {}
    assert len(read(CLEAN, missing=[-80.5])) == 5


def test_the_commonest_transmitter_is_used_unless_another_is_named(read):
    text = "lat,lon,rsrp,pci\n" + "\n".join(
        f"52.1,1.3,-8{n},{c}" for n, c in enumerate(["7", "9.0", "9", ""])
    )
    with pytest.warns(SeveralCellsWarning, match="Only 9 is used"):
        assert read(text).signal.tolist() == [-81, -82]
    assert read(text, cell_id=7).signal.tolist() == [-80]
    with pytest.raises(ValueError, match=r"cell 8.*9 \(2 rows\), 7"):
        read(text, cell_id=8)


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        (rows("{},{},{}", "lat,lon,SNR"), "--signal.*3 'SNR'", {"signal": "snr"}),
        (
            rows("{},{},{},-9", "lat,lon,rssi a,rssi b"),
            "'rssi a', 4 'rssi b'",
            {"signal": "rssi a"},
        ),
        (rows("{},{},{}", "y,x,rssi"), "--latitude", {"latitude": "y", "longitude": "x"}),
        (rows("{},{},{}", ""), "no header", {"latitude": 1, "longitude": 2, "signal": 3}),
    ],
)
def test_an_unclear_file_says_which_option_to_use(read, text, message, remedy):
    with pytest.raises(ValueError, match=message):
        read(text)
    assert read(text, **remedy).signal.tolist() == [float(row[2]) for row in ROWS]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (rows("1,{},{},{}", "lat,lon,rssi"), "3 names, but its rows have 4"),
        (CLEAN + "lat,lon,snr,rssi\n52.1,-1.3,7,-80", "different header"),
        (rows('{},{},"seq"\n{},', "lat,lon,note,rssi").replace(",\n", ","), "line break.*'rssi'"),
        (rows("{},{}\n,{}", "lat,lon,rssi").replace(".5\n", "\n"), "line break before the last"),
        (b"", "no delimited rows"),
        (b"PK\x03\x04....", "damaged zip"),
        ("lat,lon,rssi\n5206.1,118.2,-80", "decimal degrees"),
        ("lat,lon,rsrp\n52.1,1.3,31", "in dBm"),
    ],
)
def test_a_useless_file_is_explained(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_wide_file_with_no_header_offers_the_columns_that_look_right(read):
    text = rows("4,9,1,7,6,{},{},{},LTE,LTE,1500,33", "")
    with pytest.raises(ValueError, match=r"--signal.*8 '-80.5'"):
        read(text)
    with pytest.raises(ValueError, match=r"--latitude.*6 '52.1000'"):
        read(text, signal=8)


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 5)
    with pytest.raises(ValueError, match="limit"):
        read(CLEAN)


@pytest.mark.filterwarnings("ignore::uavradio_env.fieldwork.logs.flight_log.LogWarning")
def test_damage_gives_possible_samples_or_a_value_error(read):
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(150):
        data = bytearray(rows("{},{},{},7", "lat,lon,rssi,pci").encode())
        for place in rng.integers(len(data), size=rng.integers(1, 12)):
            data[place] = rng.choice(list(b',;"\n\r\t -.e9\0\xff'))
        try:
            log = read(bytes(data))
        except ValueError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert (
                np.abs([log.latitude, log.longitude, log.signal]).max(1) <= (90, 180, 254)
            ).all()
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("names", "fields", "counts"),
    [
        ("pci,pci_1", ["7,1", "7,2", "7,3", "9,4"], {"7": 3, "9": 1}),
        ("Node,CellID", ["50,1", "50,1", "50,2", "60,1"], {"1/50": 2, "1/60": 1, "2": 1}),
        ("physCellId,earfcn", ["7,100", "7,", "7,200", "9,100"], {"7/100": 2, "7/200": 1, "9": 1}),
        ("gateway_eui", ["ab", "ab", "cd"], {"ab": 2, "cd": 1}),
        ("nci", ["7", "", "", "", "9", "9223372036854775807"], {"7": 4, "9": 2}),
    ],
)
def test_transmitters_are_told_apart(read, names, fields, counts):
    text = f"lat,lon,rsrp,{names}\n" + "".join(f"52.1,1.3,-80,{field}\n" for field in fields)
    with pytest.warns(SeveralCellsWarning):
        log = read(text)
    assert (log.cell_counts, len(log)) == (counts, max(counts.values()))
