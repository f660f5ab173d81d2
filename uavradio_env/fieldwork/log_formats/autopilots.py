"""ArduPilot's and PX4's logs, with a row for each message of position or of signal.

These need the `autopilot` extra. They were tested on imitations, and not on an autopilot's own
files.

- ArduPilot's `.bin` and `.log` are placed by `POS` above home, or else `GPS` above the sea. The
  signals are `RAD.RSSI` and `RSSI.RXRSSI`.
- MAVLink's `.tlog` is placed by `GLOBAL_POSITION_INT` above home, or else `GPS_RAW_INT` above the
  sea. The signals are `RADIO_STATUS.rssi` and `RC_CHANNELS.rssi`. Beside an antenna tracker, the
  vehicle is the system that moves.
- PX4's `.ulg` is placed by `vehicle_global_position`, above home if that is logged, or else by the
  GPS. The signals are `radio_status.rssi` and `input_rc.rssi_dbm`.

Of the RSSIs and RSRPs that vary, one in dBm is preferred, and then the telemetry radio's. `signal`
names any other field, such as `RADIO_STATUS.remrssi` or `NAMED_VALUE_FLOAT.SINR`. ExpressLRS gives
dBm, and most others give raw bytes. For a modem that keeps its own log, give the autopilot's as
`positions`.
"""

import io
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing, redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from uavradio_env.arguments import checks
from uavradio_env.fieldwork.logs import columns
from uavradio_env.fieldwork.logs.positions import MAVLINK_SCALE
from uavradio_env.fieldwork.logs.table import Asked, Record, Table
from uavradio_env.fieldwork.refusals import refusing
from uavradio_env.fieldwork.units import EARTH_RADIUS_M

# The messages of position, the best first, with their fields of height and those fields' units.
POSITIONS = {
    "POS": {"RelHomeAlt": "m", "RelAlt": "m", "Alt": "m MSL"},
    "GPS": {"RelAlt": "m", "Alt": "m MSL"},
    "GLOBAL_POSITION_INT": {"relative_alt": "mm", "alt": "mm MSL"},
    "GPS_RAW_INT": {"alt": "mm MSL"},
    "vehicle_global_position": {"above home": "m", "alt": "m MSL"},
    "vehicle_gps_position": {"altitude_msl_m": "m", "alt": "mm MSL"},
    "sensor_gps": {"altitude_msl_m": "m", "alt": "mm MSL"},
}
# In these, a script or a companion computer logs a value under a name of its own.
NAMED_VALUES = ("NVF", "NAMED_VALUE_FLOAT", "NAMED_VALUE_INT")
# The fields for the level at each end of a link, and for the noise at the far end.
RADIO_STATUS = {
    "RAD": ("RSSI", "RemRSSI", "RemNoise"),
    "RADIO_STATUS": ("rssi", "remrssi", "remnoise"),
    "radio_status": ("rssi", "remote_rssi", "remote_noise"),
}
LINK_QUALITIES = [*(int(2.55 * percent) for percent in range(101)), 255]
TIME, SYSTEM = "UTC", "sender"
STILL_M = 30  # a tracker's or ground station's fixes stay within this
UNKNOWN_RSSI, LONGEST_MESSAGE = 255, 1024

IsWanted = Callable[[str, Iterable[str]], bool]  # by a message's name and fields
Messages = dict[str, pd.DataFrame]
Load = Callable[[Path, IsWanted], Messages]


def read_autopilot(source: str, path: Path, load: Load, asked: Asked) -> Table:
    """Read the best message of position and the best of signal, with `load` from `FORMATS`."""

    def is_signal(message: str, field: str) -> bool:
        if name := asked["signal"]:
            return columns.is_part(name, f"{message}.{field}")
        return bool(columns.ranked("signal", [field.replace("_", " ")])) and field != "level"

    def is_wanted(message: str, fields: Iterable[str]) -> bool:
        if message in POSITIONS or "signal" not in asked:
            return message in POSITIONS
        return message in NAMED_VALUES or any(is_signal(message, field) for field in fields)

    library = "pyulog" if load is ulog_messages else "pymavlink"
    checks.extra("autopilot", library, f"Reading {source}")
    # Both libraries print what they skip, and raise whatever bad bytes lead to.
    damaged = refusing(f"{source} is damaged", "Download it again", (Exception,))
    with damaged, redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        messages = load(path, is_wanted)

    messages = _of_one_vehicle(source, messages)
    for name in messages.keys() & RADIO_STATUS:
        messages[name] = _with_expresslrs_dbm(messages[name], *RADIO_STATUS[name])
    parts = [_track(source, messages)] if "latitude" in asked else []
    if parts and not asked["height_column"]:
        asked = {**asked, "height_column": next(iter(parts[0].columns[2:-1]), None)}
    if "signal" in asked:
        fields = [(one, name) for one in messages for name in messages[one] if is_signal(one, name)]
        message, field = _signal(source, messages, fields, asked["signal"])
        frame = messages[message].dropna(subset=field)
        parts.append(frame.rename(columns=lambda one: one if one == TIME else f"{message}.{one}"))
        asked = {**asked, "signal": f"{message}.{field}"}
    rows = pd.concat(parts).sort_values(TIME, kind="stable", ignore_index=True)
    asked = {**asked, "time_column": TIME, "positions_time_column": TIME}
    return Table.of_frame(source, rows, asked)


def _of_one_vehicle(source: str, messages: Messages) -> Messages:
    """Drop a tracker that shares the link. The radios have no position, and are kept."""
    tracks = [one for name, one in messages.items() if name in POSITIONS and SYSTEM in one]
    if not tracks or (fixes := pd.concat(tracks))[SYSTEM].nunique() == 1:
        return messages
    places = fixes[fixes["lat"] != 0].groupby(SYSTEM)[["lat", "lon"]]
    degrees = (places.quantile(0.95) - places.quantile(0.05)).max(axis=1) / MAVLINK_SCALE
    moving = degrees.index[np.radians(degrees) * EARTH_RADIUS_M > STILL_M]
    if len(moving) != 1:
        raise ValueError(
            f"{source} has several vehicles, and {len(moving)} of them move. Give the log that "
            "the vehicle itself kept, as --positions or in place of this one."
        )
    others = set(fixes[SYSTEM]) - set(moving)
    return {name: one[~one[SYSTEM].isin(others)] for name, one in messages.items()}


def _with_expresslrs_dbm(frame: pd.DataFrame, own: str, remote: str, noise: str) -> pd.DataFrame:
    """Give the dBm a column if the radio is an ExpressLRS.

    That radio sends 2.55 times its link quality, then its dBm without the sign, and no noise.
    """
    if noise not in frame or frame[noise].any() or not frame[own].isin(LINK_QUALITIES).all():
        return frame
    dbm = -frame[remote].where(frame[own] > 0)  # without a link, the last level is repeated
    return frame.drop(columns=remote).assign(**{f"{remote} (RSSI in dBm)": dbm})


def _track(source: str, messages: Messages) -> pd.DataFrame:
    """Return the position, heights and time of the best message of position that has a fix."""
    for name in [name for name in POSITIONS if name in messages]:
        frame = messages[name]
        for status in {"Status", "fix_type"}.intersection(frame):
            frame = frame[frame[status] >= 3]  # a fix in three dimensions
        north, east = (columns.ranked(kind, list(frame)) for kind in ("latitude", "longitude"))
        if not (north and east and frame.iloc[:, north[0][0]].any()):
            continue
        track = frame.iloc[:, [north[0][0], east[0][0]]]
        track = track.set_axis(["latitude e7", "longitude e7"], axis=1)  # if they are whole
        for field in [field for field in POSITIONS[name] if field in frame]:
            track[f"{name}.{field} ({POSITIONS[name][field]})"] = frame[field]
        return track.assign(**{TIME: frame[TIME]})
    raise ValueError(f"{source} has no GPS fix. Give another file as --positions.")


def _signal(
    source: str, messages: Messages, fields: list[tuple[str, str]], asked: str | None
) -> tuple[str, str]:
    """Choose a field that varies: dBm before raw bytes, and telemetry before the pilot's radio."""
    known = {one: messages[one[0]][one[1]].dropna() for one in fields}
    varying = [one for one, values in known.items() if values[values != UNKNOWN_RSSI].nunique() > 1]
    if not (fields if asked else varying):
        raise ValueError(
            f"{source} has no {f'field {asked[:40]!r}' if asked else 'RSSI that varies'}. Give "
            "--signal a MESSAGE.field, or give this file as --positions beside the radio's own log."
        )

    def merit(one: tuple[str, str]) -> tuple[bool, ...]:
        is_dbm = pd.to_numeric(known[one], errors="coerce").median() < 0
        return is_dbm, "rsrp" in one[1].lower(), one[0].lower().startswith("rad")

    return max(varying or fields, key=merit)


def dataflash_messages(path: Path, is_wanted: IsWanted, is_text: bool = False) -> Messages:
    """Load ArduPilot's .bin, or its .log if `is_text`."""
    from pymavlink import DFReader

    reader = DFReader.DFReader_text if is_text else DFReader.DFReader_binary
    with closing(reader(str(path))) as log:
        names = {one.name for one in log.formats.values() if is_wanted(one.name, one.columns)}
        # The index ends at a damaged message. Reading every one is slow, but goes on past it.
        offsets = log.offsets.values() if is_text else log.offsets
        is_whole = max(one[-1] for one in offsets if one) > log.data_len - LONGEST_MESSAGE
        return _collected(partial(log.recv_match, type=names) if is_whole else log.recv_msg, names)


def tlog_messages(path: Path, is_wanted: IsWanted) -> Messages:
    """Load a .tlog. mavlink_connection would take some paths for addresses or programs."""
    from pymavlink import mavutil

    os.environ["MAVLINK20"] = "1"  # or a log that begins in MAVLink 1 loses all of version 2
    mavutil.set_dialect(mavutil.current_dialect)
    with closing(mavutil.mavmmaplog(str(path))) as log:
        kinds = [mavutil.mavlink.mavlink_map[number] for number in log.id_to_name]
        names = {one.msgname for one in kinds if is_wanted(one.msgname, one.fieldnames)}
        return _collected(partial(log.recv_match, type=names), names)


def _collected(receive: Callable[[], Any], names: set[str]) -> Messages:
    """Receive all of pymavlink's messages, and gather those with these names into frames."""
    rows = defaultdict[str, list[Record]](list)
    while names and (message := receive()):
        if (name := message.get_type()) not in names:
            continue
        row = message.to_dict()
        if name in NAMED_VALUES:
            row = {row.get("name", row.get("Name")): row.get("value", row.get("Value"))}
        if hasattr(message, "get_srcSystem"):
            row[SYSTEM] = message.get_srcSystem()
        rows[name].append(row | {TIME: message._timestamp})
    return {name: pd.DataFrame(found) for name, found in rows.items()}


def ulog_messages(path: Path, is_wanted: IsWanted) -> Messages:
    """Load PX4's .ulg, with times in UTC if its GPS gave any."""
    from pyulog import ULog

    formats = ULog(str(path), parse_header_only=True).message_formats
    names = [name for name, one in formats.items() if is_wanted(name, (f[2] for f in one.fields))]
    topics = ULog(str(path), [*names, "home_position"]).data_list
    topics.sort(key=lambda one: -one.multi_id)  # so that each one's first instance is kept
    messages = {one.name: pd.DataFrame(one.data).astype(float) for one in topics}
    clocks = [one[one["time_utc_usec"] > 0] for one in messages.values() if "time_utc_usec" in one]
    boot_us = [(one["time_utc_usec"] - one["timestamp"]).median() for one in clocks if len(one)]
    for frame in messages.values():
        frame[TIME] = (frame["timestamp"] + (boot_us or [0])[0]) / 1e6
    home, track = messages.get("home_position"), messages.get("vehicle_global_position")
    if home is not None and track is not None:
        track["above home"] = track["alt"] - home["alt"].median()
    return messages


# Each format's name and loader, by how its files begin.
FORMATS: dict[bytes, tuple[str, Load]] = {
    rb"ULog\x01\x12\x35": ("PX4 ULog", ulog_messages),
    rb"\xa3\x95\x80": ("ArduPilot log", dataflash_messages),
    # Older text logs have a banner.
    rb"([^\n,]*\n){0,20}FMT, ?128,": ("ArduPilot log", partial(dataflash_messages, is_text=True)),
    rb"\0[\0-\x0e].{6}[\xfd\xfe]": ("MAVLink tlog", tlog_messages),  # a time, then a packet
}
