"""The right column and the right rows, in logs as receivers write them."""

import json

import numpy as np
import pytest

from uavradio_env import read_log
from uavradio_env.fieldwork.logs.flight_log import LogWarning

pytestmark = pytest.mark.filterwarnings(
    "ignore::uavradio_env.fieldwork.logs.flight_log.SeveralCellsWarning"
)
STEPS = range(20)
LEVELS = [-70 - step for step in STEPS]


def place(step):
    return f"47.0,{8 + step / 1e4:.5f}"  # 7.6 m apart


@pytest.fixture
def read(tmp_path):
    def read(header, rows, **options):
        (tmp_path / "log.csv").write_text("\n".join([header, *rows]))
        return read_log(tmp_path / "log.csv", **options)

    return read


def two_cells(step):
    """One fades as the other grows."""
    return [("a", -70 - 2 * step), ("b", -109 + 2 * step)]


BEST = [max(level for _, level in two_cells(step)) for step in STEPS]
SCANS = [(step, cell, level) for step in STEPS for cell, level in two_cells(step)]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("lat,lon,pci,rsrp", [f"{place(s)},{c},{v}" for s, c, v in SCANS]),
        (
            "lat,lon,pci,rsrp",
            [f"{place(s)},{c},{v}" for s, c, v in sorted(SCANS, key=lambda r: r[1])],
        ),
        ("time,lat,lon,pci,rsrp", [f"{s},{place(0)},{c},{v}" for s, c, v in SCANS]),
        ("lat,lon,rsrp", [f"{place(s)},{v}" for s, _, v in SCANS]),
        ("lat,lon,bssid,rssi", [f"{place(n / 2)},{c},{v}" for n, (_, c, v) in enumerate(SCANS)]),
    ],
    ids=["scans", "sorted by cell", "hovering", "unnamed", "beacons in turn"],
)
def test_all_cells_means_the_strongest_at_each_fix(read, header, rows):
    assert read(header, rows, cell_id="all").signal.tolist() == BEST


def test_every_fix_keeps_its_best_where_two_cells_take_turns_to_win(read):
    rows = [f"{place(s)},{c},{LEVELS[s] - 3 * (s % 2 == c)}" for s in STEPS for c in (0, 1)]
    assert read("lat,lon,pci,rsrp", rows, cell_id="all").signal.tolist() == LEVELS


def test_a_log_of_the_serving_cell_alone_is_a_best_server_log_already(read):
    rows = [f"{place(s // 2 + s % 2)},{s // 2 + s % 2},{s < 10},{LEVELS[s]}" for s in STEPS]
    assert read("lat,lon,time,pci,rsrp", rows, cell_id="all").signal.tolist() == LEVELS


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [
        ("servingCell", "true", "false"),
        ("isRegistered", 1, 0),
        ("Type", "Serving", "Neighbour"),
        ("neighboring", "false", "true"),
    ],
)
def test_the_default_cell_is_one_that_serves(read, name, yes, no):
    rows = []
    for step, level in enumerate(LEVELS):
        rows.append(f"{place(step)},{'701,11' if step < 12 else '703,13'},{level},{yes}")
        rows += [f"{place(step)},,{cell},-110,{no}" for cell in (12, 14)]
    header = f"lat,lon,eci,pci,rsrp,{name}"
    assert read(header, rows).signal.tolist() == LEVELS[:12]
    assert read(header, rows, cell_id=703).signal.tolist() == LEVELS[12:]
    assert read(header, rows, cell_id=12).signal.tolist() == [-110] * 20
    assert read(f"lat,lon,x,y,rsrp,{name}", rows).signal.tolist() == LEVELS


@pytest.mark.parametrize("name", ["gwaddr", "hotspot_name", "Network ID"])
def test_gateways_and_wifi_networks_are_not_pooled(read, name):
    rows = [f"{place(s)},{c},{v}" for s, c, v in SCANS]
    assert read(f"lat,lon,{name},rssi", rows).cell_counts == {"a": 20, "b": 20}


def test_an_lte_reading_is_not_of_the_5g_cell_beside_it(read):
    rows = [f"{place(s)},7,{LEVELS[s]},{500 + s // 15},-99" for s in STEPS]
    header = "lat,lon,pci,rsrp,nr_pci,nr_rsrp"
    assert read(header, rows).cell_counts == {"7": 20}
    assert read(header, rows, signal="nr_rsrp").cell_counts == {"500": 15, "501": 5}


def test_a_kml_s_folder_says_what_its_bare_numbers_are(read):
    mark = "<Placemark><name>{}</name><Point><coordinates>8,47</coordinates></Point></Placemark>"
    folders = [
        f"<Folder><name>{name}</name><Folder>{''.join(map(mark.format, values))}</Folder></Folder>"
        for name, values in [("Serving RSRQ (dB)", [-9, -35]), ("Serving RSRP (dBm)", LEVELS)]
    ]
    assert read("<kml>", [*folders, "</kml>"]).signal.tolist() == LEVELS


def test_what_only_resembles_a_reading_is_not_one(read):
    rows = [f"{place(min(s, 14))},{int(s < 15)},-110,-120,-99,{LEVELS[s]}" for s in STEPS]
    log = read("lat,lon,fix,rsrp_threshold,noise_rssi,predicted_rsrp,signal_dbm", rows)
    assert log.signal.tolist() == LEVELS[:15]


def test_a_summary_holds_no_control_characters(read):
    assert "\x1b" not in read("lat,lon,ssid,rssi", ["47,8,\x1b[2Ja,-80", "47,8,b,-80"]).summary()


def test_g_nettrack_s_level_is_an_rsrp(read):
    rows = [f"{place(0)},4G,{level},-60,-99" for level in (*LEVELS, -24, -164)]
    log = read("Latitude,Longitude,NetworkTech,Level,LTERSSI,CSI_RSRP", rows)
    assert log.signal.tolist() == LEVELS
    assert read("lat,lon,ssid,Level,x,y", rows).signal.max() == -24  # Wi-Fi can be this strong


def test_the_ends_of_nr_s_scale_are_readings(read):
    rows = [f"{place(0)},{level}" for level in (-158, -157, -90, -30, -29)]
    assert read("lat,lon,ss_rsrp", rows).signal.tolist() == [-157, -90, -30]


@pytest.mark.parametrize(
    ("names", "fields"),
    [
        ("AltitudeMeters", "30.48"),
        ("altitude(feet)", "100"),
        ("OSD.height [ft]", "100"),
        ("height_above_takeoff(feet)", "100"),
        ("Elevation", "100 ft"),
        ("alt_ft", "$100"),
        ("relative_alt", "30480"),
        ("alt,relative_alt", "579,30.48"),
        ("alt_msl,alt_agl", "579,30.48"),
        ("elevation,azimuth,hgt", "12,90,30.48"),
        ("altitudeAMSL,altitudeRelative", "579,30.48"),
        ("altitude(feet),height_above_takeoff(feet)", "1900,100"),
        ("altitude_accuracy,home_alt,max_altitude,Alt,baro_alt", "3,400,120,0,30.48"),
    ],
)
def test_heights_are_found_and_are_in_metres(read, names, fields):
    rows = [f"{place(0)},-80,{fields}", f"{place(1)},-81" + "," * len(fields.split(","))]
    np.testing.assert_allclose(read(f"lat,lon,rssi,{names}", rows).height, 30.48)


@pytest.mark.parametrize(
    ("name", "is_from_sea"),
    [("alt_msl", True), ("GPS altitude", True), ("relative_alt", False), ("altitude", None)],
)
def test_a_column_may_say_where_its_heights_count_from(read, name, is_from_sea):
    log = read(f"lat,lon,rssi,{name}", [f"{place(0)},-80,530.5"])
    assert (log.height, log.height_is_from_sea) == ([530.5], is_from_sea)


@pytest.mark.parametrize(
    ("name", "fixed", "lost"), [("fix", "3d", "none"), ("fix_type", 3, 1), ("fix_quality", 1, 0)]
)
def test_a_position_that_is_repeated_without_a_fix_is_none(read, name, fixed, lost):
    rows = [f"{place(min(s, 14))},{fixed if s < 15 else lost},{LEVELS[s]}" for s in STEPS]
    assert read(f"lat,lon,{name},rssi", rows).signal.tolist() == LEVELS[:15]


@pytest.mark.parametrize("name", ["1RSS(dB)", "TRSS(dB)", "rssi_dbm"])
def test_dbm_without_a_sign_get_it_back(read, name):
    with pytest.warns(LogWarning, match="minus sign"):
        log = read(f"lat,lon,{name}", [f"{place(s)},{-LEVELS[s]}" for s in STEPS], signal=name)
    assert (log.signal.tolist(), log.is_dbm) == (LEVELS, True)


def test_frsky_s_positive_decibels_stay_as_they_are(read):
    with pytest.warns(LogWarning, match="not in dBm"):
        assert read("lat,lon,RSSI(dB)", [f"{place(0)},82"]).signal == [82]


@pytest.mark.parametrize(
    ("name", "low", "high"), [("TPWR(mW)", 1, 10), ("tx_power", 25, 250), ("TxPower (dBm)", 4, 14)]
)
def test_readings_are_referred_to_the_highest_transmit_power(read, name, low, high):
    rows = [f"{place(s)},{LEVELS[s] - 10 * (s < 8)},{low if s < 8 else high}" for s in STEPS]
    with pytest.warns(LogWarning, match="varies by 10 dB"):
        assert read(f"lat,lon,1RSS(dB),{name}", rows).signal == pytest.approx(LEVELS)
    for other in ("TRSS(dB)", "rsrp"):  # which that transmitter does not send
        assert read(f"lat,lon,{other},{name}", rows, signal=other).signal[0] == -80


def test_each_transmitter_keeps_its_own_power(read):
    rows = [f"{place(s)},{c},{v},{4 if c == 'a' else 14}" for s, c, v in SCANS]
    assert read("lat,lon,beacon,rssi,tx_power", rows, cell_id="all").signal.tolist() == BEST


def test_one_operator_is_kept(read):
    rows = [f"{place(s)},7,Red,{LEVELS[s]}" for s in STEPS]
    rows += [f"{place(s)},7,Blue,{-60 if s < 15 else -140}" for s in STEPS]
    header = "lat,lon,pci,Operatorname,rsrp"
    with pytest.warns(LogWarning, match="only red is mapped"):
        assert read(header, rows, cell_id="all").signal.tolist() == LEVELS
    assert read(header, rows, operator="BLUE").signal.tolist() == [-60] * 15 + [-140] * 5
    assert read(header, rows, cell_column="Operatorname").cell_counts == {"red": 20, "blue": 15}
    with pytest.raises(ValueError, match=r"no operator Green. It has red \(20 rows\), blue"):
        read(header, rows, operator="Green")


@pytest.mark.filterwarnings("ignore::uavradio_env.fieldwork.logs.flight_log.LogWarning")
def test_one_technology_is_kept_and_a_fallback_is_a_hole_in_it(read):
    kinds = ["1,LTE"] * 5 + ["2,HSPA+"] * 4 + ["1,LTE-A"] * 6 + ["3,NR"] * 5
    rows = [f"{place(s)},{kinds[s]},{LEVELS[s]}" for s in STEPS]
    header = "LAT,LON,CELLID,NETWORKTECH,LEVEL"
    log = read(header, rows, cell_id="all")
    assert (log.technology, log.signal.tolist()) == ("4G", LEVELS[:5] + [-140] * 4 + LEVELS[9:15])
    assert read(header, rows, cell_id="all", technology="umts").signal.tolist() == LEVELS[5:9]
    assert read(header, rows, cell_id=2).signal.tolist() == LEVELS[5:9]
    assert read(header, rows, cell_id="all", technology="all").signal.tolist() == LEVELS


def test_a_neighbour_of_another_technology_is_not_the_best_server(read):
    rows = [f"{place(s)},7,4G,{LEVELS[s]},2G,9,-50" for s in STEPS]
    log = read("lat,lon,PSC,NetworkTech,Level,NTech1,NCell1,NRxLev1", rows, cell_id="all")
    assert log.signal.tolist() == LEVELS


@pytest.mark.parametrize(
    ("name", "values", "counts"),
    [
        ("band", [38, 40, 40, 40], {"40": 15, "38": 5}),
        ("Frequency (MHz)", [868.5, 433, 868.1, 868.3], {"868.1": 15, "433": 5}),
        ("frequency", [868.5, 868.1, 868.3, 867.1], {}),
    ],
)
def test_bands_are_kept_apart_but_hops_are_not(read, name, values, counts):
    rows = [f"{place(s)},{values[s % 4]},{LEVELS[s]}" for s in STEPS]
    assert read(f"lat,lon,{name},rssi", rows).cell_counts == counts


def test_a_device_that_rejoins_is_still_heard_by_the_same_gateways(read):
    rows = [f"{place(s)},A00{s // 7},{c},{v}" for s, c, v in SCANS]
    assert read("lat,lon,devaddr,gateway_id,rssi", rows).cell_counts == {"a": 20, "b": 20}


@pytest.mark.parametrize("cell_id", [None, 5, 4001])
def test_a_neighbour_with_only_a_pci_is_the_cell_that_serves_elsewhere(read, cell_id):
    rows = []
    for step, level in enumerate(LEVELS):
        own, other = (4001, 2**31 - 1) if step < 12 else (2**31 - 1, 4002)
        rows += [f"{place(step)},5,{own},{level}", f"{place(step)},8,{other},-99"]
    assert read("lat,lon,pci,ci,rsrp", rows, cell_id=cell_id).signal.tolist() == LEVELS


def test_a_column_of_heights_can_be_named(read):
    assert read("lat,lon,rssi,z", [f"{place(0)},-80,12"], height_column="z").height == [12]


@pytest.mark.parametrize("flies", ["sender", "rx"])
def test_of_two_positions_the_one_that_moves_is_mapped(read, flies):
    header = "sender lat,sender long,rx lat,rx long,rx elevation,rx rssi"
    ends = [(place(3 * step), place(step % 2 / 3)) for step in STEPS]
    rows = [",".join(pair[:: 1 if flies == "sender" else -1]) + ",400,-80" for pair in ends]
    log = read(header, rows)
    assert log.longitude.max() == 8.0057
    assert log.height_name == ("rx elevation" if flies == "rx" else None)
    assert read(header, rows, latitude=f"{flies} lat").longitude.max() == 8.0057


def test_two_positions_that_both_move_are_a_question(read):
    rows = [f"{place(step)},{place(-step)},-80" for step in STEPS]
    with pytest.raises(ValueError, match=r"--latitude.*'a_lat', 3 'b_lat'"):
        read("a_lat,a_lon,b_lat,b_lon,rssi", rows)


def test_a_latitude_goes_with_the_longitude_that_is_spelt_like_it(read):
    rows = [f"{place(step)},46,11,-80" for step in STEPS]
    assert read("lat,lon,latitude,longitude,rssi", rows).longitude.max() == 8.0019


def test_one_track_given_twice_is_no_question(read):
    rows = [f"{place(step)},{place(step + 0.1)},-80" for step in STEPS]
    assert read("gps_lat,gps_lon,pos_lat,pos_lon,rssi", rows).longitude.max() == 8.0019


def test_mavlink_s_degrees_and_raw_bytes(read):
    rows = [f"470000000,{80_000_000 + step},{235 + step}" for step in range(21)]
    with pytest.warns(UserWarning, match="not in dBm"):
        log = read("GPS_RAW_INT.lat,GPS_RAW_INT.lon,RADIO_STATUS.rssi", rows)
    assert (log.is_dbm, log.signal.max(), log.longitude[1]) == (False, 254, 8.0000001)
    with pytest.warns(UserWarning, match="not in dBm"):
        assert len(read("lat,lon,rssi", [f"{place(s)},{50 * s + 20}" for s in STEPS])) == 20
    assert read("lat,lon,relative_alt,rssi", ["470000000,80000000,8000,-80"]).height == [8]
    with pytest.raises(ValueError, match=r"lat_e6.*lat_e7"):
        read("lat,lon,rssi", ["47000000,8000000,-80"])
    assert read("lat_e7,lon_e7,rssi", ["47000000,8000000,-80"]).latitude == [4.7]
    assert read("lat_e6,lon_e6,rssi", ["47000000,8000000,-80"]).latitude == [47]
    with pytest.raises(ValueError, match="decimal degrees"):
        read("lat,lon,rssi", ["5117000,677000,-80"])  # metres of a grid


def handover(step):
    """(PCI, dBm) of the serving cell, then of its neighbours. 5 is heard only at times."""
    cells = [(7, -70 - step), (9, -95 + step)][:: 1 if step < 12 else -1]
    return cells + [(5, -110)] * (step % 2)


@pytest.mark.parametrize(
    ("header", "serving", "slot"),
    [
        ("pci,rsrp,pci_1,rsrp_1,pci_2,rsrp_2", "{0},{1}", "{0},{1}"),
        ("pci,rsrp,pci,rsrp,pci,rsrp", "{0},{1}", "{0},{1}"),
        ("pci1,rsrp1,pci2,rsrp2,pci3,rsrp3", "{0},{1}", "{0},{1}"),
        (
            "PCI,EARFCN,CellID,RSRP,RSSI,"
            + ",".join(f"NB{n}_EARFCN,NB{n}_PCI,NB{n}_RSSI,NB{n}_RSRP" for n in range(1, 11)),
            "{0},1850,A{0},{1},-50",
            "1850,{0},-50,{1}",
        ),
        (
            "CellID,NetworkTech,PSC,ARFCN,Level,"
            + ",".join(f"NCellid{n},NCell{n},NARFCN{n},NRxLev{n}" for n in (1, 2)),
            "{0}00,4G,{0},1850,{1}",
            "-,{0},1850,{1}",
        ),
    ],
    ids=["numbered", "repeated", "all numbered", "prefixed", "G-NetTrack"],
)
def test_neighbours_columns_are_readings_of_their_cells(read, header, serving, slot):
    def row(step):
        own, *others = handover(step)
        return ",".join([place(step), serving.format(*own), *(slot.format(*o) for o in others), ""])

    header, rows = f"lat,lon,{header}", list(map(row, STEPS))
    log = read(header, rows)
    assert (log.signal.tolist(), log.is_serving.sum(), log.rows) == (LEVELS, 12, 20)
    assert list(log.cell_counts.values()) == [20, 20, 10]
    assert read(header, rows, cell_id=9).signal.tolist() == [-95 + step for step in STEPS]
    assert read(header, rows, cell_id=5).row.tolist() == list(STEPS[1::2])
    best = [max(dbm for _, dbm in handover(step)) for step in STEPS]
    assert read(header, rows, cell_id="all").signal.tolist() == best
    assert read(header, rows, neighbours=False).signal.tolist() == LEVELS[:12]


def test_a_list_of_neighbours_in_json(read):
    def line(step):
        own, *others = ({"pci": pci, "rsrp": dbm} for pci, dbm in handover(step))
        return json.dumps({"lat": 47, "lon": 8 + step / 1e4, "lte": own, "neighbors": others})

    log = read("", map(line, STEPS), cell_id="every")
    assert (log.cell_counts, log.is_serving.sum()) == ({"7": 20, "9": 20, "5": 10}, 20)


def test_a_neighbour_is_not_taken_for_another_cell_of_its_number(read):
    rows = [f"{place(step)},7,100,{LEVELS[step]},7,200,-60,7,100,-99" for step in STEPS]
    log = read("lat,lon,pci,earfcn,rsrp,pci_1,earfcn_1,rsrp_1,pci_2,earfcn_2,rsrp_2", rows)
    assert (log.signal.tolist(), log.cell_counts) == (LEVELS, {"7": 20, "7/200": 20})
    log = read("lat,lon,CellID,x,Level,NCell1,y,NRxLev1,a,b,c", rows)
    assert (log.signal.tolist(), log.cell_counts) == (LEVELS, {"7": 20, "7/neighbour": 20})


def test_slots_that_mix_carriers_stay_apart_from_the_serving_readings(read):
    names = ("Physical cell identity", "RSRP")
    header = ",".join(f"{name} (LTE detected) - {n}" for name in names for n in (1, 2, 3))
    header = f"lat,lon,{header},Physical cell identity (LTE pcell),RSRP (LTE pcell)"
    rows = []
    for step in STEPS:
        (own, dbm), (other, heard), *_ = handover(step)
        rows.append(f"{place(step)},{other},5,{other},{heard},-110,-60,{own},{dbm}")
    assert read(header, rows).signal.tolist() == LEVELS[:12]
    assert read(header, rows, neighbours=True).signal.tolist() == LEVELS
    assert read(header, rows, cell_id="every").cell_counts == {"7": 12, "9": 8, "5": 20}
    assert read(header, rows, signal="RSRP (LTE detected) - 2").cell_counts == {"5": 20}
