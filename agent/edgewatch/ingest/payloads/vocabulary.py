"""What names mean, whoever publishes them. A word that can also be a plant's measurement is not here."""

from __future__ import annotations

from edgewatch.ingest.message import Kind
from edgewatch.ingest.payloads.rules import Rules, as_kind, leaf, level, spell

OWN = "edgewatch's own"
COMMAND = "command"
DISCOVERY = "discovery or description"
SETTING = "setting"
RADIO = "radio or connection"
FIRMWARE = "firmware"
BATTERY = "the device's own battery"
IDENTIFIER = "identifier"
TIMESTAMP = "timestamp"
ERROR = "error code"
EVENT = "event, not a value"
FORECAST = "forecast"
TWIN = "repeats another field"
SECRET = "a secret"
WHEREABOUTS = "whereabouts"

# Also behind a bridge's prefix, and as Home Assistant republishes our entities.
_OURS = "availability|status|graph|events|actions|request|response"
TOPICS = Rules(
    (OWN, rf"^/edgewatch/|/edgewatch/(?:[^/]+/)+(?:{_OURS})/|/(?:binary_)?sensor/edgewatch_"),
    (DISCOVERY, r"/\$"),
    (COMMAND, level("set get cmd cmnd commands? downlink write") + r"|(?<!/events)/rpc/"),
    (DISCOVERY, level("config discover discovery announce")),
    (FIRMWARE, leaf("debug")),
)

KIND_OF_NAME = Rules(
    ("setpoint", leaf(r"\w*set_point\w* *_sp *_set set_* *_target")),
    ("setpoint", leaf("target_(?:temp|temperature|humidity|level|pos|position|speed|pressure|flow)_*")),
    ("measurement", leaf(r"\w*(?:power|current|rate)(?:/|_)total")),  # over phases, not over time
    ("counter", leaf("*_energy *_total total_energy_* *_energy_k?_wh *_totali[sz]er *_counter")),
    ("counter", leaf("rain_(?:mm|in) total_(?:in|out) yield_(?:total|day)")),
    ("setpoint", leaf("limit_(?:relative|absolute)")),
)

_LOCKED = "user|admin|master|guest|sim|door|lock|unlock|keypad|entry|access|arm|disarm|security|pairing|auth"
_PRIVATE = (
    (SECRET, level(r"*_(?:password|passwd|passphrase|pass_code|secret|credential)s?[0-9]{0,2} pin_codes?")),
    (
        SECRET,
        leaf(
            rf"(?:pin|pwd|pw|puk|psk|t?otp|cvv|*_token|*_pin_(?:code|number)|*_(?:{_LOCKED})_(?:pin|code)s?"
            r"|*_(?:api|app|access|secret|private|network|encryption|auth|session|pass)_key|(?:wi_fi|mqtt|user)_pass"
            r"|*_(?:alarm|device|wi_fi|wps|ble|card|login|safe)_pin|*_(?:card|badge|account|phone)_(?:number|no)|rfid)"
        ),
    ),
    (WHEREABOUTS, level("gps gnss geo geo_location geo_position lat_(?:lon|lng|long)")),
    (WHEREABOUTS, level(r"(?:coordinates|coords|location|loc)/\d+")),
    (
        WHEREABOUTS,
        leaf(
            "*_(?:latitude|longitude)_* gps_(?:alt|altitude) geo_hash"
            " (?:(?:gps|gnss|geo|pos|position|loc|location|home|last|current)_)?(?:lat|lon|lng|long)"
            "(?:_deg)?"
        ),
    ),
)
PRIVATE = Rules(*_PRIVATE)

NAMES = Rules(
    *_PRIVATE,
    (SETTING, level("config configuration settings")),
    (COMMAND, level("cmd command state/desired")),
    (FORECAST, level("forecasts?")),
    ("measurement", leaf("(?:cycle|run|dwell|response|travel)/time")),
    (
        IDENTIFIER,
        leaf(
            "*_(?:id|uid|uuid|guid|eui|mac|serial|type) idx"
            " (?:device|sensor|node|msg|message|client|chip|hw)_id"
            " *_serial_(?:number|no) sn ip *_(?:ip|mac)_address addr address dev_addr imei imsi iccid model"
            " seq sequence (?:seq|sequence|msg|message|packet|frame)_(?:count|counter|number|num|no)"
            " f_cnt f_port *_sequence_number *_(?:hw_)?part_number name crc checksum nonce"
            " pgn source/(?:src|instance|can_name)"
        ),
    ),
    (
        TIMESTAMP,
        leaf(
            "time ts tst *_time_stamp_* ts_ms date date_time *_epoch_* unix_time millis *_uptime_* up_time"
            " last_(?:seen|update|updated|changed|reported|reset|triggered) time_zone utc_offset"
        ),
    ),
    (
        RADIO,
        leaf(
            "*_rssi_* *_snr *_lqi *_link_quality rsrp rsrq sinr csq b?ssid *_signal_(?:strength|quality)"
            r" *_wi_fi (?:wi_fi|wlan)/\w+ *_wi_fi_(?:signal|strength|quality|channel|status|percent|db)_*"
            " tx_power spreading_factor online heartbeat keep_alive lwt *_reconnects mqtt_count qos"
            r" (?:need|want)s?_ack ack_req\w* reachable radio/[rt]x_\w+"
        ),
    ),
    (
        FIRMWARE,
        leaf(
            r"*_(?:version|ver) fw [fhs]w_(?:version|ver|rev|build) *_firmware_* (?:firmware|fw|ota)/\w+"
            " build revision (?:boot_loader|[fhs]w_build)_version heap/(?:free|size|used|min_free|max_alloc)"
            " heap *_free_(?:heap|mem|memory|ram)_* *_heap_(?:free|size|used|max_block|fragmentation)"
            " (?:boot|reboot|restart)_count (?:reset|restart)_reason"
        ),
    ),
    (
        ERROR,
        leaf(
            "err errno errors? code is_valid qc *_quality_(?:code|flag)s?"
            " *_(?:err|error|fault|alarm|status|result|return|warning|service)_codes?"
        ),
    ),
    (ERROR, level("errors error_codes")),
    (BATTERY, leaf("battery_(?:ok|low) low_battery")),
)

# These words name a time only if the value looks like one: `cycle_time` and `t` are often measurements.
MAYBE_TIME = leaf(
    r"b?t \w*time \w*date *_ts *_at *_utc *_ms last_* next_* *_(?:created|updated|sent|received|since|until)"
    " *_(?:start|started|end|ended|boot|expires|expiry) sun_(?:rise|set)"
)
STATUS = leaf("status")  # a state, unless its value is one of OPC UA's bad codes


def kind_of(name: str) -> Kind | None:
    """The kind that a sensor's name implies, if any."""
    return as_kind(KIND_OF_NAME.judge(spell(name)))
