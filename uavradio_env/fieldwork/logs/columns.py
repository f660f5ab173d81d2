"""What the columns of a flight log are usually called."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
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
    """In lower case, and split at camelCase."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def ranked(kind: str, names: Sequence[str]) -> list[list[int]]:
    """The columns that each pattern of this kind finds, less the patterns that find none."""
    own = dict(enumerate(map(words, names)))
    plain = set(own.values())
    # Where an id's name repeats, so do those of its neighbours' signals.
    has_slots = kind == "signal" and any(
        count > 1 and _has("cell", name) for name, count in Counter(own.values()).items()
    )

    def is_another(place: int, name: str) -> bool:
        stem = re.sub(r" ?\d+$", "", name)
        repeats = names[place] in names[:place] and (kind in ("cell", "channel") or has_slots)
        is_place = kind in ("latitude", "longitude", "position", "height", "time")
        is_fixed = is_place and _ON_THE_GROUND.search(name)
        if kind == "height" and _NOT_THE_HEIGHT.search(name.replace("above ground", "")):
            return True
        if kind == "height" and name == "elevation" and "azimuth" in plain:  # an angle
            return True
        is_pair = kind != "position" and _has("position", name)
        is_numbered = stem != name and stem in plain  # pci_1 beside pci is a neighbour's
        is_another = kind not in ("neighbour", "quality") and _ANOTHER.search(name)
        return bool(is_another or repeats or is_fixed or is_pair or is_numbered)

    found: Iterator[list[int]]
    found = ([p for p, name in own.items() if re.search(one, name)] for one in NAMES[kind])
    if kind == "signal" and "level" in plain and plain & {"network tech", "networktech", "lterssi"}:
        # G-NetTrack's Level is the serving cell's RSRP, whatever else it logs.
        found = iter([[place for place, name in own.items() if name == "level"], *found])
    kept = ([place for place in places if not is_another(place, own[place])] for places in found)
    return [places for places in kept if places]


def of_same_technology(places: list[int], signal: int, names: Sequence[str]) -> list[int]:
    """A phone on LTE and 5G at once has ids and channels for both."""
    is_nr = [bool(_NR.search(words(name))) for name in names]
    has_both = len({is_nr[p] for p, name in enumerate(names) if "rsrp" in name.lower()}) > 1
    return [place for place in places if has_both and is_nr[place] == is_nr[signal]] or places


def is_cellular_level(name: str, names: Sequence[str]) -> bool:
    """A phone's `level` is its RSRP, or the like in an older network."""
    is_level = re.fullmatch(rf"{_LEVEL}( dbm)?|dbm", words(name))
    return bool(is_level) and any(_CELLULAR.search(words(one)) for one in names)


def logs_own_power(names: Sequence[str]) -> bool:
    """Whether a transmit power is that of the phone or Wi-Fi station that made the log."""
    return any(_CELLULAR.search(words(one)) or "ssid" in words(one) for one in names)


def is_session_address(name: str) -> bool:
    """A LoRaWAN device gets a new address each time that it joins."""
    return bool(re.search(r"\bdev(ice)? ?addr", words(name)))


def header_score(names: Sequence[str], asked: Mapping[str, str | None]) -> int:
    """How many of the columns that a log needs this row would name, if it were the header."""
    spoken = set(map(words, names))
    named = sum(words(name) in spoken for name in asked.values() if name and not name.isdigit())
    wordy = [name for name in names if any(map(str.isalpha, name))]
    return named + sum(bool(ranked(kind, wordy)) for kind in _OF_A_HEADER)


def named(option: str, asked: str, names: Sequence[str]) -> list[int]:
    """By its name, by part of its name, or by its number counted from 1."""
    exact = [p for p, name in enumerate(names) if name == asked]
    alike = [p for p, name in enumerate(names) if words(name) == words(asked)]
    if not (exact or alike) and asked.isdecimal() and 1 <= int(asked) <= len(names):
        return [int(asked) - 1]
    found = exact or alike or [p for p, name in enumerate(names) if is_part(asked, name)]
    if len(found) > 1 and option in NAMES and (usual := ranked(option, [names[p] for p in found])):
        return [found[place] for place in usual[0]]
    return found


def is_part(asked: str, name: str) -> bool:
    return f" {words(asked)} " in f" {words(name)} "


def resembles(option: str, name: str) -> bool:
    """Whether a message should offer this column, where there are too many to list."""
    return bool(re.search(_RESEMBLANCE.get(option, option.split("_")[-2:][0]), name.lower()))


def _has(kind: str, name: str) -> bool:
    return any(re.search(pattern, name) for pattern in NAMES[kind])
