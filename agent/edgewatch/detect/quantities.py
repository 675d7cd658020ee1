"""What a sensor's name says that it measures."""

from __future__ import annotations

import re

_WORDS = {
    "angle": r"(?:wind)?dir(?:ection)?|azimuth|yaw|heading|vane|angle",
    "temperature": r"\w*temp(?:erature)?|t",
    "humidity": r"\w*hum(?:idity)?|rh",
    "pressure": r"\w*pressure|dp",
    "flow": r"\w*flow",
    "power": r"power|watts?",
    "current": r"current|amps?",
    "voltage": r"volt(?:age|s)?",
    "speed": r"\w*speed|rpm",
    "light": r"brightness|illuminance|lux|irradi(?:ance|ation)",
    "level": r"level",
}
_EXPRESSIONS = [re.compile(pattern) for pattern in _WORDS.values()]
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

UNKNOWN, ANGLE = 0, 1
# Those of which a share means something.
PROPORTIONAL = {
    number for number, word in enumerate(_WORDS, 1) if word not in ("angle", "temperature", "humidity")
}


def quantity(name: str) -> int:
    """A number for the last quantity that the name mentions.

    >>> quantity("hall/Temperature") == quantity("flow_temp_2") != quantity("flow_2")
    True
    """
    for word in reversed(_WORD.findall(name)):
        for number, expression in enumerate(_EXPRESSIONS, 1):
            if expression.fullmatch(word.lower()):
                return number
    return UNKNOWN
