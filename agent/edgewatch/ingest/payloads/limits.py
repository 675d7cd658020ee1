"""How much one message may hold, and the fixed set of reasons for refusing one."""

MAX_PAYLOAD_BYTES = 256 * 1024  # room for 1,000 described metrics
MAX_DEPTH = 16  # levels of objects and arrays
MAX_FIELDS = 10_000  # keys and elements a message; bounds the pause that one message can cause
MAX_NAME_LENGTH = 256  # characters of a topic or a sensor's name
MAX_REMEMBERED = 20_000  # entries of each table that a format keeps: twice the default of max_sensors

TOO_LARGE = "payload too large"
TOO_DEEP = "nested too deeply"
TOO_MANY = "too many fields"
TOO_LONG = "name too long"
UNREADABLE = "unreadable"
BAD_QUALITY = "bad quality"
NO_BIRTH = "no Sparkplug birth yet"
NO_PROTOBUF = "needs the sparkplug extra"
REFUSALS = frozenset(
    {TOO_LARGE, TOO_DEEP, TOO_MANY, TOO_LONG, UNREADABLE, BAD_QUALITY, NO_BIRTH, NO_PROTOBUF}
)


class Refused(Exception):
    """Input that gives no reading, for the reason that is its argument."""
