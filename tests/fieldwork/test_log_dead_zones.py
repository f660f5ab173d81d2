"""Fixes with no service, and the rows without a reading that only look like them."""

import pytest

from tests.fieldwork import log_files as files
from uavradio_env import read_log
from uavradio_env.fieldwork.logs.flight_log import LogWarning

FIXES = files.flight(100)  # 15 m apart
HOLE = range(40, 43)


@pytest.fixture
def read(tmp_path):
    def read(fields, names="rsrp", fixes=FIXES, **options):
        """`fields` gives the end of a row from its step and level."""
        rows = (f"{t},{n},{e},{fields(s, dbm)}" for s, (t, n, e, _, dbm) in enumerate(fixes))
        (tmp_path / "log").write_text("\n".join([f"time,lat,lon,{names}", *rows]))
        return read_log(tmp_path / "log", **options)

    return read


def unheard(log):
    return log.row[log.is_unheard].tolist()


def silent_at(steps, mark=""):
    return lambda step, dbm: mark if step in steps else dbm


@pytest.mark.parametrize("mark", [-140, -141, -200, "", "n/a", 0, 2**31 - 1])
@pytest.mark.parametrize(("name", "floor"), [("rsrp", -140), ("rssi", -120)])
def test_no_service_is_a_reading_at_the_floor(read, mark, name, floor):
    log = read(silent_at(HOLE, mark), name)
    assert (unheard(log), set(log.signal[log.is_unheard]), len(log)) == ([*HOLE], {floor}, 100)
    assert "3 with no service" in log.summary()
    assert len(read(silent_at(HOLE, mark), name, dead_zones=False)) == 97


@pytest.mark.parametrize("clock", [lambda s: "", lambda s: s // 60 * 60, lambda s: s % 1000 * 1000])
def test_a_dead_zone_is_found_with_no_times_or_in_minutes_or_milliseconds(read, clock):
    fixes = [(clock(time), *rest) for time, *rest in FIXES]
    assert unheard(read(silent_at(HOLE), fixes=fixes)) == [*HOLE]


def test_the_floor_is_never_above_a_reading(read):
    log = read(lambda step, dbm: "" if step in HOLE else dbm - 40, "rssi")
    assert set(log.signal[log.is_unheard]) == {-134}


@pytest.mark.parametrize(("cell_id", "count"), [(7, 43), (9, 60), ("all", 100), ("every", 100)])
def test_no_cell_is_heard_in_a_dead_zone(read, cell_id, count):
    def fields(step, dbm):
        return ",-140" if step in HOLE else f"{7 if step < 40 else 9},{dbm - 44}"

    log = read(fields, "pci,rsrp", cell_id=cell_id)
    assert (unheard(log), len(log), log.cell_counts) == ([*HOLE], count, {"9": 57, "7": 40})


def test_one_blank_is_a_missed_sample_but_one_mark_is_not(read):
    assert unheard(read(silent_at([40]))) == []
    assert unheard(read(silent_at([40], -140))) == [40]


def test_a_flight_may_end_in_a_dead_zone(read):
    assert unheard(read(silent_at(range(90, 100)))) == [*range(90, 100)]


def test_a_modem_gets_a_minute_to_start_and_any_wait_on_the_ground(read):
    assert unheard(read(silent_at(range(30), -140))) == []
    assert unheard(read(silent_at(range(70), -140))) == [*range(61, 70)]
    assert unheard(read(silent_at(range(70)))) == [*range(61, 70)]  # the first reading is weak
    assert unheard(read(silent_at(range(75)))) == []  # and here it is strong
    waiting = [(time - 300 + n, *rest) for n, (time, *rest) in enumerate(FIXES[:1] * 300)]
    assert unheard(read(silent_at(range(302), -140), fixes=waiting + FIXES)) == []


def test_a_recording_with_the_radio_off_has_no_dead_zone(read):
    later = [(time + 3600, north + 0.01, *rest) for time, north, *rest in FIXES]
    assert unheard(read(silent_at(range(100, 200)), fixes=FIXES + later)) == []


def test_a_modem_switched_off_after_landing_leaves_no_dead_zone(read):
    landed = [(time + n, *rest) for n, (time, *rest) in enumerate(FIXES[-1:] * 30, 1)]
    assert unheard(read(silent_at(range(100, 130), -140), fixes=FIXES + landed)) == []


def test_rows_between_the_readings_of_a_slow_modem_are_no_dead_zone(read):
    log = read(lambda step, dbm: "" if step % 5 or 40 < step < 60 else dbm)
    assert unheard(log) == [*range(41, 60)]


def test_a_fix_at_which_a_neighbour_is_heard_has_service(read):
    def fields(step, dbm):
        return ",,9,-99" if step in HOLE else f"7,{dbm},,"

    assert unheard(read(fields, "pci,rsrp,pci_1,rsrp_1", cell_id="all")) == []


def test_rows_of_other_events_count_only_on_request(read):
    def fields(step, dbm):
        return ",n/a" if 40 < step < 50 else ",12" if step % 2 or 60 < step < 80 else f"{dbm},"

    with pytest.warns(LogWarning, match="9 rows of other events"):
        assert unheard(read(fields, "rsrp,RS SNR")) == []
    assert unheard(read(fields, "rsrp,RS SNR", dead_zones=True)) == [*range(41, 50)]


def test_landmarks_among_a_kml_s_points_are_no_dead_zone(tmp_path):
    mark = "<Placemark><name>{}</name><Point><coordinates>{},46</coordinates></Point></Placemark>"
    marks = [
        mark.format(f"{dbm} dBm" if n < 90 else "Mast", 11 + n / 1e4)
        for n, (*_, dbm) in enumerate(FIXES)
    ]
    (tmp_path / "log").write_text(f"<kml>{''.join(marks)}</kml>")
    assert len(read_log(tmp_path / "log")) == 90
