"""Times in every spelling, and positions from a second file."""

import numpy as np
import pytest

from tests.fieldwork import log_files as files
from tests.fieldwork.log_files import START_S, stamp
from uavradio_env import read_log
from uavradio_env.fieldwork.logs.flight_log import LogWarning

pytestmark = pytest.mark.filterwarnings("ignore::uavradio_env.fieldwork.logs.flight_log.LogWarning")
FIXES = files.flight(100)
LOCAL = "%Y-%m-%d %H:%M:%S.%f"
HALFWAY = [fix[2] + 1e-4 for fix in FIXES[:-1]]


def vehicle(fixes=FIXES):
    """AERPAW's: no header, longitude first, and tuples."""
    return "\n".join(
        f'{n},{east},{north},{up},"(0.1,-0.4,0.0)","(0.0,0.0,0.0)",24.8,{stamp(time, LOCAL)},3,13'
        for n, (time, north, east, up, _) in enumerate(fixes, 1)
    )


def power(late_s=0, fixes=FIXES[:-1], form=LOCAL):
    """A reading halfway between each two fixes."""
    return "\n".join(
        f"[{stamp(fix[0] + 0.5 + late_s, form)}] {n:07}   {fix[4]}.5" for n, fix in enumerate(fixes)
    )


@pytest.fixture
def join(tmp_path):
    def join(readings, track=None, **options):
        (tmp_path / "log").write_text(readings)
        (tmp_path / "track").write_text(track or vehicle())
        return read_log(tmp_path / "log", positions=tmp_path / "track", **options)

    return join


def test_readings_lie_between_their_fixes(join):
    log = join(power())
    np.testing.assert_allclose(log.longitude, HALFWAY, 0, 1e-9)
    assert (set(log.latitude), set(log.height), log.signal[0]) == ({46.2}, {30.5}, -70.5)


def test_a_header_may_be_stamped_with_the_time_too(join):
    log = join(f"[{stamp(START_S, LOCAL)}] count rsrp\n{power()}")
    np.testing.assert_allclose(log.longitude, HALFWAY, 0, 1e-9)


def test_a_track_through_a_long_gap_in_the_readings_had_no_service(join):
    log = join(power(0, FIXES[20:40] + FIXES[41:60] + FIXES[70:90]))
    assert log.time_s[log.is_unheard].tolist() == [fix[0] for fix in FIXES[60:71]]
    assert (np.diff(log.longitude) > 0).all()
    assert (log.rows, len(log)) == (70, 70)


def test_irregular_readings_leave_no_dead_zones(join):
    steps = np.random.default_rng(0).exponential(4, 200).cumsum()
    readings = "time,rssi\n" + "\n".join(f"{START_S + step},-80" for step in steps)
    assert not join(readings, vehicle(files.flight(1000))).is_unheard.any()


def test_a_time_with_no_date_is_on_the_other_file_s_day(join):
    np.testing.assert_allclose(join(power(form="%H:%M:%S.%f")).longitude, HALFWAY, 0, 1e-9)


@pytest.mark.parametrize(("late_s", "share"), [(1753, 0), (86_400, 0), (80, 20)])
def test_times_that_hardly_overlap_are_refused_with_the_offset(join, late_s, share):
    with pytest.raises(ValueError, match=rf"overlap \({share}%\).*-{late_s}.5 if they began"):
        join(power(late_s))
    log = join(power(late_s), clock_offset_s=-late_s)
    np.testing.assert_allclose(log.longitude, HALFWAY, 0, 1e-9)
    with pytest.raises(ValueError, match="hardly overlap"):
        join(power(late_s), clock_offset_s=late_s + 100)


def test_a_time_zone_is_found_only_where_it_is_evident(join):
    with pytest.warns(LogWarning, match="offset is a guess"):
        np.testing.assert_allclose(join(power(1800)).longitude, HALFWAY, 0, 1e-9)
    with pytest.raises(ValueError, match="or -3600 for a time zone"):
        join(power(3600, FIXES[30:60]))


def test_seconds_from_the_logger_s_start_are_no_time_of_day(join):
    readings = "time,rssi\n" + "\n".join(f"{n}.5,-80" for n in range(99))
    with pytest.raises(ValueError, match=f"{START_S - 0.5} if they began together.$"):
        join(readings)
    np.testing.assert_allclose(join(readings, clock_offset_s=START_S).longitude, HALFWAY, 0, 1e-9)


def test_a_partial_overlap_is_a_warning(join):
    with pytest.warns(LogWarning, match="Only 71%"):
        assert len(join(power(30))) == 70


def test_a_phone_s_log_is_joined_by_the_clock_that_fits(join):
    """Its own is half an hour off, and the vehicle's is local time."""

    def line(time, dbm):
        cells = [
            {"rsrp": dbm - 9, "pci": "1", "ci": 2147483647, "level": 3},
            {"rsrp": dbm, "pci": "2", "ci": 1792, "level": 4},
            {"rsrp": 2147483647, "pci": "3", "ci": 2147483647, "level": 0},
        ]
        utc_ms = (time + 0.5 + 4 * 3600) * 1000
        times = {"rel_time": time - START_S, "abs_time": utc_ms - 1_802_260}
        nr = {"nr": {"ss_rsrp": "-90", "level": "1"}, "companion_abs_time": utc_ms}
        return times | {"connected_pci": 2, "cells": cells} | nr

    log = join(files.lines(line(fix[0], fix[4]) for fix in FIXES[20:70]), cell_id="every")
    assert log.cell_counts == {"2": 50, "1": 50}
    assert "companion_abs_time -14400 s" in log.summary()
    np.testing.assert_allclose(log.of_cell().longitude, HALFWAY[20:70], 0, 1e-9)
    assert log.of_cell().signal.tolist() == [fix[4] for fix in FIXES[20:70]]


def test_no_position_is_made_up_in_a_gap_or_from_a_bad_fix(join):
    lost = [(time, 0.0, 0.0, 0, 0) for time, *_ in FIXES[41:60]]
    log = join(power(), vehicle(FIXES[:41] + lost + FIXES[60:]))
    assert log.dropped == {"no position at that time": 18}
    np.testing.assert_allclose(log.longitude, HALFWAY[:41] + HALFWAY[59:], 0, 1e-9)


def test_a_track_may_cross_the_date_line(join):
    track = vehicle([(START_S, 1.5, 179.9999, 30, 0), (START_S + 2, 1.5, -179.9999, 30, 0)])
    assert join(power(0, FIXES[:2]), track).longitude == pytest.approx(
        [179.99995, -179.99995], 1e-9
    )


def test_times_cut_to_minutes_are_refused(join):
    with pytest.raises(ValueError, match=r"times to the second.*--time-column"):
        join("time,rssi\n" + "\n".join(f"{stamp(f[0], '%Y-%m-%d %H:%M')},{f[4]}" for f in FIXES))


@pytest.mark.parametrize(
    ("names", "first", "second", "start_s"),
    [
        ("time", "2030-01-01T11:00:00+01:00", "2030-01-01T10:00:02Z", START_S),
        ("Timestamp", "2030.01.01_10.00.00", "2030.01.01_10.00.02", START_S),
        ("time", "12/31/2029 11:59:59 PM", "1/1/2030 12:00:01 AM", START_S - 36_001),
        ("Date,Time", "01.02.2030,23:59:59.5", "02.02.2030,00:00:01.5", START_S + 2_728_799.5),
        ("time", "01/02/2030 10:00:00", "01/02/2030 10:00:02", 36_000),
        ("Time", "23:59:59", " 0:00:01", 86_399),
        ("timestamp", "1893492000000000", "1893492002000000", START_S),
        ("time", "47484.41666667", "47484.41668981", START_S),  # a spreadsheet's days
        ("time", "0.41666667", "0.41668981", 36_000),
        ("time", "47484.5", "47486.5", 47_484.5),
        ("TimeUS", "1500000000", "1502000000", 1500),
    ],
)
def test_times_are_in_seconds(tmp_path, names, first, second, start_s):
    text = f"lat,lon,rssi,{names}\n46.2,11.3,-80,{first}\n46.2,11.3,-81,{second}"
    (tmp_path / "log").write_text(text)
    assert read_log(tmp_path / "log").time_s.tolist() == [start_s, start_s + 2]


def test_the_two_files_of_the_field_cases(shared):
    folder = shared / "field-cases"
    log = read_log(folder / "split_power.txt", positions=folder / "split_gps.txt")
    assert (len(log), np.median(log.signal)) == (40, -83)
