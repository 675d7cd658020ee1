"""Numbers that devices send in place of a reading.

Some are impossible for what the sensor's name says it measures. Others, such as the end of a register, are
readings only for a sensor whose other readings come near them.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from edgewatch.ingest.payloads.values import EARLIEST_STAMP

NEAR = 0.1  # share of a reading by which the sensor's range reaches beyond it
LEAST_REACH = 1e-9  # the same for a reading of zero


class Sentinels(NamedTuple):
    """`values` are never readings. None of them, and no timestamp, lies between `low` and `high`."""

    values: frozenset[float]
    low: float
    high: float
    codes: frozenset[float]  # are readings only within the sensor's range
    jumps: frozenset[float]  # the same, but common enough to be believed while no range is known


def _sentinels(*values: float, codes: tuple[float, ...] = (), jumps: tuple[float, ...] = ()) -> Sentinels:
    found = frozenset({-9999.0, *values})
    low, high = max(v for v in found if v < 0), min([EARLIEST_STAMP, *(v for v in found if v > 0)])
    common = (-128, -999, -999.9, 999.9, 9999, 32768, 3276.8, 327.68)
    return Sentinels(found, low, high, frozenset(codes), frozenset({*common, *jumps}))


# The ends of a 16-bit register, as they are and in tenths and hundredths, and loggers' rows of nines.
_NO_DATA = (-32768, -3276.8, -327.68, 32767, 3276.7, 327.67, 65535, 6553.5, 655.35, -999, -999.9)
_COLD = (-127, -128, -196.6, -273.15)  # a disconnected DS18B20 in °C and °F, the end of a byte, and 0 K
_BYTE = (127, 255)  # for a dimmer or a valve, these are half and full
_END = r"\d*/(?:\d+/|state/|value/)?$"

ANYWHERE = _sentinels()
_BY_NAME = (
    (re.compile(r"/roller/\d/pos/$"), _sentinels(-1)),  # a Shelly that is not calibrated
    (re.compile(r"/ext_temperature/"), _sentinels(*_NO_DATA, *_COLD, 999)),  # a Shelly's; a kiln may read 999
    (re.compile(r"temp|ds18|/t_[cf]/"), _sentinels(*_NO_DATA, *_COLD, jumps=_BYTE)),
    (re.compile(rf"/(?:\w*_)?(?:hum|humidity|rh){_END}"), _sentinels(*_NO_DATA, -1, 255, 999, jumps=_BYTE)),
    (
        re.compile(rf"[/_](?:so[ch]|percent|percentage|pct|modulation|battery(?:_level)?){_END}"),
        _sentinels(codes=(255,), jumps=_BYTE),
    ),
    (re.compile(rf"[/_](?:tmp|moisture){_END}"), _sentinels(jumps=_BYTE)),
    (re.compile(r"_(?:consumption|production)(?:_extra)?/$"), _sentinels(codes=(-200,))),  # HeishaMon's
    (re.compile(r"/(?:q|quality)/$"), _sentinels(codes=(192,))),  # OPC's code for a good value
)


def _digits(value: float) -> str:
    """The first seven, which survive scaling and a 32-bit float."""
    return f"{value:.6e}".partition("e")[0]


# The smallest size at which a number with these digits is the end of a register: 16 bits may have been
# divided by 1,000, and more by 10,000.
_ENDS = {
    _digits(end): abs(end) / (1001 if bits == 16 else 10_001)
    for bits in (16, 24, 32, 64)
    for half in [2 ** (bits - 1)]
    for end in (-half, 1 - half, half - 1, 2 * half - 1)
}
_NINES = re.compile(r"-?(?=9{3})(?:9\.?){5,}(?:\.?0)?")


def sentinels_of(spelt: str) -> Sentinels:
    for pattern, sentinels in _BY_NAME:
        if pattern.search(spelt):
            return sentinels
    return ANYWHERE


def is_code(value: float) -> bool:
    """Whether a number is the end of a register of 16 bits or more, also scaled, or a long row of nines.

    >>> [is_code(value) for value in (65535, 65535 * 0.1, -214748364.8, 9999.9999, 65534, 6.5535, 99.999)]
    [True, True, True, True, False, False, False]
    """
    if abs(value) < 32:
        return False
    digits = _digits(value)
    return abs(value) >= _ENDS.get(digits, float("inf")) or bool(_NINES.fullmatch(f"{value:.12g}"))
