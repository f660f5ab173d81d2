"""Units of length, as files spell them."""

EARTH_RADIUS_M = 6_371_000
_SPELLINGS = {
    0.001: "mm",
    0.01: "cm",
    0.1: "dm",
    0.3048: "ft, foot, feet",
    0.9144: "yd, yard, yards",
    1.0: "m, meter, meters, metre, metres",
    1000.0: "km, kilometer, kilometers, kilometre, kilometres",
    1609.344: "mi, sm, mile, miles",
    1852.0: "nm, nmi, nauticalmiles, nautical mile, nautical miles",
}
METRES_IN = {name: metres for metres, names in _SPELLINGS.items() for name in names.split(", ")}
