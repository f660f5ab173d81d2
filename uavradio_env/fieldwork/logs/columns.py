"""What the columns of a flight log are usually called.

A column is given by its name, part of its name, or its number counted from 1. If the choice is
unclear or there is no header, the error lists candidates. What is left out is found as follows:

- `signal` is the serving cell's RSRP, then any RSRP, then RSSI or RSS. It is `1RSS` in EdgeTX and
  `Level` in G-NetTrack. It is never an SNR, noise, a threshold or a prediction.
- `latitude` and `longitude` are columns with those names, or one such as `GPS` that holds both. Of
  two pairs, as in a Meshtastic log, the one that moves is taken. They are decimal degrees, or whole
  numbers of 10⁻⁷ degrees.
- `cell_column` is whichever of `PCI`, `CellID`, `BSSID`, `gateway_id` and the like tells most
  transmitters apart. Where another of them, the channel or the band divides an id, it becomes
  `173/1850`. With no ids, each channel or band is a transmitter. Frequencies within 10% of each
  other are one band.
- `height_column` is an altitude, height or elevation. One above home or the ground comes before one
  above the sea. It is in metres unless its name or values say otherwise, and figures over 10,000
  with no unit are MAVLink's millimetres. A gap keeps the last height.
- `time_column` is a time, with any column of dates. It may be written out, or counted in s, ms, µs,
  ns or a spreadsheet's days. An ambiguous date, such as 01/02/2030, is ignored.
- `operator` and `technology` are those of the cell, or else the commonest. The technologies are 2G
  to 5G, Wi-Fi and Bluetooth.

Crossfire's and ExpressLRS's unsigned dBm get their sign back. Where a link's transmit power
(`TPWR`, `tx_power`) varies, readings are referred to the highest. Any other positive signal, such
as a raw RSSI byte, keeps its own unit, and `log.is_dbm` is false. An uncalibrated negative dB
cannot be told from dBm.

A row is dropped if its position is missing, is 0, 0 or has no GPS fix. So is one that lies over 5
km from the middle and ten times as far as 90% of the others.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

LATITUDE, LONGITUDE = r"(lat|latitude?|纬度)", r"(lon|long|lng|longitude?|经度)"
_SOURCE = r"((gps|gnss|uav|drone|ue|rx|osd|pos|position|location|start) ?)?"
_UNIT = r"( (deg|degs|degrees|dd|decimal|wgs ?84|n|e|gps))*"
_HEIGHT_UNIT = r"( ?(m|meters|metres|ft|feet|a?msl|agl))*"
_RSRP, _RSSI = r"\b(ss|lte|nr)?rsrp", r"\b(rx|lte)?rssi?\b"
_LEVEL = r"(signal( strength| level)?|level|rx ?(lev|level|power)|received power|rscp)"
_SERVING = r"(?=.*\b(serving|pcell|primary|srv)\b)"

# For each kind of column, patterns of its name from the likeliest to the least.
NAMES = {
    "latitude": (rf"^{_SOURCE}{LATITUDE}{_UNIT}$", rf"\b{LATITUDE}\b"),
    "longitude": (rf"^{_SOURCE}{LONGITUDE}{_UNIT}$", r"\b(lon|lng|longitude?)\b"),
    "position": (r"^(gps|position|location|latlon|latlng|lat (lon|long|lng))$",),
    "north or south": (r"^(n ?s|lat (dir|direction|hem|hemisphere|ref))( indicator)?$",),
    "east or west": (r"^(e ?w|(lon|lng) (dir|direction|hem|hemisphere|ref))( indicator)?$",),
    "signal": (
        _SERVING + ".*" + _RSRP,
        r"^rsrp( dbm)?$",
        _RSRP,
        _SERVING + ".*" + _RSSI,
        r"^1?rssi?( dbm?)?$",  # EdgeTX calls its first antenna 1RSS
        _RSSI,
        rf"^({_LEVEL}|power)? ?dbm$",
        rf"^{_LEVEL}$",
        r"^(signal |rx )?power dbm?$|^dbm in the label$",
    ),
    "cell": (
        r"\b(raw ?cell ?id|eci|nci|ecgi|cgi|bssid|pci|pcid|physical ?cell|phys? ?cell ?id)\b",
        r"\b(e?cell ?id|cell ?identi\w+|cid|ci|psc|mac)\b",
        r"^(serving )?(cell|ssid|address|from|sender|enode ?b|gnode ?b)$",
        r"^(gateway|gw|gtw|network) ?id$",
        r"^(forwarder )?(gateway|gw|gtw|hotspot|dev|device|transmitter|tx|beacon|ap|node|site|enb"
        r"|gnb) ?(id|eui|name|num|addr|mac)?$",
    ),
    "height": (
        r"(?=.*\b(rel|agl|above (home|take ?off))).*(alt|height)",  # before one above the sea
        rf"^{_SOURCE}(baro ?)?(alt|altitude?|height){_HEIGHT_UNIT}$",
        r"\b(alt|altitude)\b",
        r"\b(height|hgt|elevation|ele|a?msl|agl)\b",
    ),
    "time": (
        r"\b(time|timestamp|datetime|utc|epoch|first seen)\b",
        r"\b(received|created|published|reported|measured) at$|^(t|ts|date)$",
    ),
    "date": (r"^((gps|utc|local) )?date\b(?! time)",),
    "serving": (
        r"^(is ?)?(serving|registered|primary|connected)( ?cell)?$",
        r"^(cell )?(type|role|status)$",
    ),
    "fix": (
        r"^((gps|gnss|has|gps2? raw( int)?) ?)?fix( ?(type|mode|status|quality|valid))?$",
        r"^(gps|location|position) valid$",
    ),
    "neighbour": (r"^(is ?)?neighbou?r(ing)?( ?cell)?$",),
    "operator": (
        r"^((network|net|serving) )?(operator|carrier|provider|plmn|(mcc ?)?mnc) ?(name)?$",
    ),
    "technology": (
        r"^((network|net|radio|access|cell|serving) ?)*(tech|technology)$",
        r"^((network|net|radio|cell|connection) ?)?(type|mode)$|^(rat|act|radio|system)$",
    ),
    "band": (
        r"^((serving|lte|nr|dl|cent(er|re)|carrier) )?(band|freq|frequency)( ?(name|[kmg]?hz))?$",
    ),
    "transmit power": (r"^(tpwr|(tx|transmit) ?(power|pwr))( (m?w|dbm))?$",),
    "quality": (r"\b(si?nr|rsrq)\b",),
    "channel": (r"\b(e|u|nr ?)?arfcn\b",),
}
NEIGHBOUR = r"\b(detected|neighbou?r\w*|nbr?|nc|ncells?)\b"
# Neighbouring cells, and figures that only describe a reading.
_ANOTHER = re.compile(
    rf"{NEIGHBOUR}|\b((nbr?|nc|ncell|^n)\d+|scell|secondary|snr|sinr|err|error|std|accuracy)\b"
    r"|\b(noise|predicted|threshold|volts?|voltage)\b| m?v$"
)
_NOT_THE_HEIGHT = re.compile(
    r"\b(acc|max|min|ground|terrain|geoid|antenna|ant|sat|angle|deg|rate|speed|hold|mode|limit"
    r"|ref|source|valid|image|setpoint|desired|sonar|vps)\b"
)
_CELLULAR = re.compile(r"\b(network ?(tech|mode)|pci|eci|nci|(e|nr ?)arfcn|rsrq)\b")
_NR = re.compile(r"\b(nr|5g|ss ?rsrp|csi ?rsrp)")
_ON_THE_GROUND = re.compile(r"\b(home|target|gateway|gw|gtw|tower|base|bs|station|cell|site)\b")
_OF_A_FIX = ("latitude", "longitude", "position", "height", "time")
_OF_A_HEADER = (
    *("latitude", "longitude", "position", "north or south", "east or west"),
    *("signal", "cell", "height", "channel"),
)
# In a column's name, or in its first value where the file has no header.
_RESEMBLANCE = {
    "signal": r"rs[sr]|sig|db|pow|lev|snr|value|^-\d",
    "latitude": r"lat|lon|coord|pos|gps|north|^-?\d{1,3}[.,]\d",
    "longitude": r"lat|lon|lng|coord|pos|gps|east|^-?\d{1,3}[.,]\d",
}


@lru_cache(2**14)
def words(name: str) -> str:
    """Spell a name as lower-case words with spaces between: "gpsLat_deg" gives "gps lat deg"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def ranked(kind: str, names: Sequence[str]) -> list[list[int]]:
    """Find the columns of a kind in `NAMES`, in groups from the likeliest to the least."""
    spoken = list(map(words, names))
    patterns = NAMES[kind]
    if kind == "signal" and {"network tech", "networktech", "lterssi"}.intersection(spoken):
        patterns = ("^level$", *patterns)  # in G-NetTrack, that is the serving cell's RSRP
    # Where an id's name repeats, so do those of its neighbours' signals.
    repeats_are_slots = kind in ("cell", "channel") or (
        kind == "signal" and any(n > 1 and _has("cell", one) for one, n in Counter(spoken).items())
    )

    def is_another(place: int, name: str) -> bool:
        """Say whether a column that is named like this kind is about something else."""
        stem = re.sub(r" ?\d+$", "", name)
        return bool(
            (stem != name and stem in spoken)  # pci_1 beside pci is a neighbour's
            or (repeats_are_slots and names[place] in names[:place])
            or (kind not in ("neighbour", "quality") and _ANOTHER.search(name))
            or (kind != "position" and _has("position", name))
            or (kind in _OF_A_FIX and _ON_THE_GROUND.search(name))
            or (kind == "height" and _NOT_THE_HEIGHT.search(name.replace("above ground", "")))
            or (kind == "height" and name == "elevation" and "azimuth" in spoken)  # an angle
        )

    fitting = [p for p, name in enumerate(spoken) if _has(kind, name) and not is_another(p, name)]
    groups = ([p for p in fitting if re.search(pattern, spoken[p])] for pattern in patterns)
    return list(filter(None, groups))


def of_same_technology(places: list[int], signal: int, names: Sequence[str]) -> list[int]:
    """Keep the columns of the signal's technology, where a phone logs LTE and 5G at once."""
    is_nr = [bool(_NR.search(words(name))) for name in names]
    has_both = len({is_nr[p] for p, name in enumerate(names) if "rsrp" in name.lower()}) > 1
    return [place for place in places if has_both and is_nr[place] == is_nr[signal]] or places


def is_cellular_level(name: str, names: Sequence[str]) -> bool:
    """Say whether `name` is a phone's `level`: its RSRP, or the like in an older network."""
    is_level = re.fullmatch(rf"{_LEVEL}( dbm)?|dbm", words(name))
    return bool(is_level) and any(_CELLULAR.search(words(one)) for one in names)


def logs_own_power(names: Sequence[str]) -> bool:
    """Say whether a transmit power is that of the phone or Wi-Fi station that made the log."""
    return any(_CELLULAR.search(words(one)) or "ssid" in words(one) for one in names)


def is_session_address(name: str) -> bool:
    """Say whether a column is a LoRaWAN address, which changes each time that a device joins."""
    return bool(re.search(r"\bdev(ice)? ?addr", words(name)))


def header_score(names: Sequence[str], asked: Mapping[str, str | None]) -> int:
    """Count the columns that a log needs which this row would name, if it were the header."""
    spoken = set(map(words, names))
    named = sum(words(name) in spoken for name in asked.values() if name and not name.isdigit())
    wordy = [name for name in names if any(map(str.isalpha, name))]
    return named + sum(bool(ranked(kind, wordy)) for kind in _OF_A_HEADER)


def named(option: str, asked: str, names: Sequence[str]) -> list[int]:
    """Find the columns that a user asked for by name, by part of a name, or by number from 1."""
    exact = [p for p, name in enumerate(names) if name == asked]
    alike = [p for p, name in enumerate(names) if words(name) == words(asked)]
    if not (exact or alike) and asked.isdecimal() and 1 <= int(asked) <= len(names):
        return [int(asked) - 1]
    found = exact or alike or [p for p, name in enumerate(names) if is_part(asked, name)]
    if len(found) > 1 and option in NAMES and (usual := ranked(option, [names[p] for p in found])):
        return [found[place] for place in usual[0]]
    return found


def is_part(asked: str, name: str) -> bool:
    """Say whether the words of `asked` occur together in `name`."""
    return f" {words(asked)} " in f" {words(name)} "


def resembles(option: str, name: str) -> bool:
    """Say whether a message should offer this column, where there are too many to list."""
    return bool(re.search(_RESEMBLANCE.get(option, option.split("_")[-2:][0]), name.lower()))


@lru_cache(2**14)
def _has(kind: str, name: str) -> bool:
    """Say whether a name, as `words` spells it, fits any pattern of this kind."""
    return any(re.search(pattern, name) for pattern in NAMES[kind])
