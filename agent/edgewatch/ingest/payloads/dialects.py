"""What is particular to each family of publishers. A new dialect is one more row of DIALECTS."""

from __future__ import annotations

import re
from collections.abc import Set
from dataclasses import dataclass, field

from edgewatch.ingest.payloads import envelopes
from edgewatch.ingest.payloads.envelopes import Unwrap, envelope
from edgewatch.ingest.payloads.rules import Rules, leaf, level
from edgewatch.ingest.payloads.vocabulary import (
    BATTERY,
    COMMAND,
    DISCOVERY,
    ERROR,
    EVENT,
    FIRMWARE,
    IDENTIFIER,
    RADIO,
    SETTING,
    TIMESTAMP,
    TWIN,
)


@dataclass(frozen=True, eq=False)
class Dialect:
    """A family of publishers, known by its topics or by the keys of its payloads."""

    name: str
    topic: str = ""  # a pattern found in its topics
    keys: str = ""  # comma-separated sets of keys; a payload that has all of one set is in this dialect
    unwrap: Unwrap | None = None  # where the values are, if not all over the payload
    records: bool = True  # whether keys such as `id` and `name` say whose values these are
    rules: Rules = field(default_factory=Rules)  # tried before the general vocabulary
    renames: tuple[tuple[str, str], ...] = ()  # shorten names, and join two routes of one value


GENERAL = Dialect("general")
LINE_PROTOCOL = Dialect("line protocol", unwrap=envelopes.points, records=False)
SPARKPLUG = Dialect(
    "Sparkplug B",
    topic=r"^spBv1\.0/",
    records=False,
    rules=Rules(
        (COMMAND, r"^/sp_bv1/0/[^/]+/[nd]cmd/|" + level("(?:node|device)_control")),
        (RADIO, r"^/sp_bv1/0/state/|" + leaf("bd_seq")),
        (DISCOVERY, level("properties (?:node|device)_info")),
    ),
    renames=((r"^(spBv1\.0/[^/]+)/[ND](?:BIRTH|DATA)/", r"\1/"),),
)

_SMALL_BATTERY = (BATTERY, leaf("battery_* batt_* bat bat_(?:v|mv|status|level) v_batt?"))
_LORAWAN = Rules(
    _SMALL_BATTERY, (SETTING, leaf("*_mode? *_interval *_flag")), (IDENTIFIER, leaf("bytes/\\d+ port"))
)
_ENTITIES = (
    "(?:binary_|text_)?sensor|switch|light|fan|cover|climate|number|select|lock|valve|button|humidifier"
    "|water_heater|weather|sun|vacuum|input_[a-z]+|automation|script|update|media_player|device_tracker|person"
)
_VICTRON_PATH = r"(?:[0-9a-f]{12}/|\w+/(?:keepalive$|[a-z0-9]+/\d+/[A-Z]))"

DIALECTS = (
    SPARKPLUG,
    Dialect(
        "Zigbee2MQTT",
        topic=r"(?:^|/)(?:zigbee2mqtt|z2m)[^/]*/",
        keys="linkquality",
        records=False,
        rules=Rules(
            (
                DISCOVERY,
                r"/(?:zigbee2mqtt|z2m)[^/]*/bridge/|" + leaf(r"device/(?:\w*address|type|\w*date_code)"),
            ),
            (FIRMWARE, leaf(r"update/\w+ update_* *_outage_count trigger_count elapsed")),
            _SMALL_BATTERY,
            (EVENT, leaf("action_* click")),
            (
                SETTING,
                leaf(
                    "*_(?:calibration|precision|sensitivity|timeout|delay|interval|duration|threshold|limit)_*"
                    " *_(?:behaviou?r|memory|mode|startup|offset|detection|transition)_* child_lock led_*"
                    " indicator_* countdown_* auto_(?:off|lock) (?:min|max)_* *_(?:min|max) keep_time preset"
                    " (?:away|eco|comfort|boost|holiday|frost_protection)_(?:preset_)?(?:temperature|days|time)"
                ),
            ),
            (SETTING, level("(?:color|level)_(?:options|config) *_schedule_*")),
            ("setpoint", leaf(r"brightness_* color_temp color/\w+")),
            ("counter", leaf("energy_*")),
        ),
    ),
    Dialect(
        "Tasmota",
        topic=r"(?:^|/)(?:tele|stat)/(?:.+/)?[A-Z][A-Z0-9_]+$|/SENSOR$",
        keys="UptimeSec Time, StatusSNS, StatusSTS, ZbReceived",
        records=False,
        rules=Rules(
            (FIRMWARE, level(r"info\d status(?:[1-79]|1[23])?/status\w* hass_state")),
            (
                FIRMWARE,
                r"/(?:state|result|status_sts)/(?!(?:power\d*|dimmer\d*|fan_?speed|shutter\d+|switch\d+"
                r"|zb_received)/)\w+/",
            ),
            (
                RADIO,
                leaf(r"endpoint device *_seen_* zone_status_* \d\w{3}(?:/|_)\w+ [a-f\d]{4}/[a-f\d]{4}"),
            ),
            (EVENT, level(r"(?:ir|rf|serial|tuya)_received button\d+")),
            (BATTERY, leaf("battery battery_(?:percentage|voltage)")),
            (TWIN, leaf("energy/(?:yesterday|today|period)_*(?:/\\d)?")),
            (
                "counter",
                leaf(r"energy/(?:total_*|(?:ex|im)port_active)(?:/\d)? counter/c\d+ total_(?:in|out)"),
            ),
            ("setpoint", leaf(r"dimmer\d* target")),
        ),
        renames=(
            (r"\b(?:tele|stat)/(.*)(?:STATE|RESULT|STATUS\d+/StatusSTS)/(POWER\d*)$", r"stat/\1\2"),
            (r"\bstat/(.*)STATUS\d+/StatusSNS/", r"tele/\1SENSOR/"),
        ),
    ),
    Dialect(
        "Shelly notification",
        topic=r"/events/rpc$",
        keys="src dst method params",
        unwrap=envelope(body="params", stamp="params.ts"),
        records=False,
        rules=(
            _SHELLY := Rules(
                (
                    FIRMWARE,
                    r"/(?:status|rpc)/(?:sys|wifi|cloud|mqtt|ble|ws|eth|knx|matter|zigbee|script_\d+)/",
                ),
                (FIRMWARE, r"^/shellies/[^/]+/info/"),
                (EVENT, level(r"rpc/events input_event longpush act_reasons")),
                (
                    BATTERY,
                    level(r"devicepower_\d+") + "|" + leaf("sensor/(?:battery|charger|ext_power) bat/\\w+"),
                ),
                (
                    TWIN,
                    level(
                        "by_minute counts_by_minute (?:ext_)?temperature_f ext_(?:temperatures|humidities)_*"
                    ),
                ),
                (TWIN, leaf(r"emeter/\d/(?:returned_)?energy")),
                (TIMESTAMP, leaf("*_ts timer_* move_* has_timer")),
                (SETTING, leaf(r"pos_control transition_* effect mode cover_\d+/state last_direction")),
                (ERROR, leaf("overpower_value loaderror calibrated")),
                ("counter", leaf(r"total total_returned \w*total_act(?:_ret)?(?:_energy)?")),
                ("setpoint", leaf("brightness gain red green blue white")),
            )
        ),
        renames=((r"/events/rpc/", "/status/"),),
    ),
    Dialect(
        "Shelly", topic=r"^shell(?:ies/|y[^/]*/status)|/status/[a-z0-9]+:\d+$", records=False, rules=_SHELLY
    ),
    Dialect(
        "rtl_433",
        topic=r"(?i)(?:^|/)rtl_?433",
        keys="model mic, model time battery_ok, model protocol rssi",
        unwrap=envelope(device="type model subtype channel id", stamp="time"),
        records=False,
        rules=Rules(
            (FIRMWARE, r"/rtl_?433[^/]*/(?:[^/]+/)?states/"),
            (RADIO, leaf(r"freq\d? noise mod mic protocol duration repeats? transmit raw_* data")),
            (IDENTIFIER, leaf("channel type subtype *_type sid rid house_code unit")),
            (ERROR, leaf(r"status flags? exception unknown\w* startup test button")),
            (BATTERY, leaf("*_battery_* newbattery supercap_v")),
        ),
        renames=((r"(?i)^(.*rtl_?433.*)/events/", r"\1/devices/"),),
    ),
    Dialect(
        "OpenMQTTGateway",
        topic=r"/\w+toMQTT(?:/|$)|/MQTTto|/(?:OMG_|OpenMQTTGateway)",
        unwrap=envelope(device="id"),
        records=False,
        rules=Rules(
            (COMMAND, r"/mqttto"),
            (FIRMWARE, level(r"(?:sys|rls|log|web_ui|ssd1306)to_mqtt") + "|/(?:bt|lora|rf)to_mqtt/\\w+/$"),
            (EVENT, level(r"(?:433|315|868|ir|rf2|srfb|pilight|rfm69)to_mqtt")),
            (RADIO, r"(?:btto_mqtt|presence)/.*/distance/$|" + leaf("pferror packet_size packet(?:_\\d)?")),
            (
                IDENTIFIER,
                leaf(
                    "*_type (?:service|manufacturer)_data_* servicedatauuid mfid major minor cidc acts cont track"
                    " prmac encr name brand"
                ),
            ),
            _SMALL_BATTERY,
        ),
    ),
    Dialect(
        "The Things Stack",
        topic=r"^v3/[^/]+/devices/",
        keys="end_device_ids",
        unwrap=envelope(
            body="uplink_message.decoded_payload uplink_message.normalized_payload",
            device="end_device_ids.device_id",
            stamp="received_at",
        ),
        rules=_LORAWAN,
    ),
    Dialect(
        "ChirpStack",
        topic=r"(?:^|/)application/[^/]+/device/[0-9a-fA-F]{16}/|(?:^|/)gateway/[0-9a-f]{16}/(?:event|state)/",
        keys="deviceInfo deduplicationId, deviceInfo rxInfo, devEUI applicationID",
        unwrap=envelope(
            body="object objectJSON",
            device="deviceInfo.devEui deviceInfo.deviceName deviceName",
            stamp="time",
        ),
        rules=_LORAWAN,
        renames=((r"application/[^/]+/(device/[^/]+)/(?:event/up|rx)", r"application/\1"),),
    ),
    Dialect(
        "Victron",
        topic=rf"(?:^|/)[NRW]/{_VICTRON_PATH}",
        records=False,
        rules=Rules(
            (COMMAND, r"^/(?:[^/]+/)?[rw]/"),
            (FIRMWARE, r"/n/\w+/(?:platform|logger|fronius|modbustcp|vecan|adc|ble|modem)/"),
            (
                DISCOVERY,
                level("mgmt info devices interfaces capabilities history link debug batteries timers"),
            ),
            (ERROR, level("alarms leds errors") + "|" + leaf(r"*_error_* *_off_reason")),
            (
                IDENTIFIER,
                leaf(
                    "*_instance *_name *_type position role *_service connected *_index (?:nr|number)_of_*"
                    " full_publish_completed capacity installed_capacity max_power"
                ),
            ),
            ("counter", leaf(r"energy/\w+ yield/(?:user|system)")),
            ("setpoint", leaf("*_mode *_state *_status source *_limit")),
        ),
        renames=((r"/value$", ""),),
    ),
    Dialect(
        "OPC UA PubSub",
        keys="Messages MessageType, Messages MessageId, MessageType PublisherId, DataSetWriterId,"
        " Payload DataSetWriterName, Payload SequenceNumber, Payload MetaDataVersion, Payload Timestamp",
        unwrap=envelopes.opc_ua,
        renames=((r"(?:/Value|/Body)+(?=(?:/\d+)?$)", ""),),
    ),
    Dialect("Telegraf", keys="fields name", unwrap=envelopes.telegraf, records=False),
    Dialect(
        "SenML",
        keys="bn, bt, bver, n v, n vb, n vs, n vd, n s u",
        unwrap=envelopes.senml,
        rules=Rules(("counter", leaf("sum"))),
    ),
    Dialect("Kepware", keys="timestamp values", rules=Rules((FIRMWARE, r"/_(?:system|statistics|hints)/"))),
    Dialect(
        "Home Assistant statestream and ESPHome",
        topic=rf"^homeassistant/|/(?:{_ENTITIES})/[^/]+/[a-z0-9_]+(?:/state)?$",
        rules=Rules(
            (
                EVENT,
                r"/(?:automation|script|scene|update|button|event|media_player)/\w+/\w+/$|^/homeassistant/zone/",
            ),
            (
                DISCOVERY,
                leaf(
                    "supported_* friendly_name unit_of_measurement icon attribution editable restored initial"
                    r" assumed_state (?:device|state)_class min max *_step (?:min|max)_(?:temp|humidity|mireds|color_\w+)"
                    r" *_precision gps_accuracy (?:options|\w+_modes|\w+_list|entity_id)(?:/\d+)?"
                ),
            ),
            (SETTING, leaf(r"*_mode (?:climate|select|input_select|input_text)/\w+ hvac_action effect")),
            (RADIO, leaf("binary_sensor/status")),
            (BATTERY, r"/battery_level/$"),
            (
                "setpoint",
                leaf(r"(?:input_)?number/\w+ (?:climate|water_heater)/\w+/temperature light/\w+/.+"),
            ),
        ),
    ),
)

_TOPICS = [(re.compile(dialect.topic), dialect) for dialect in DIALECTS if dialect.topic]
_KEYS = [(frozenset(keys.split()), d) for d in DIALECTS if d.keys for keys in d.keys.split(",")]


def by_topic(topic: str) -> Dialect:
    return next((dialect for pattern, dialect in _TOPICS if pattern.search(topic)), GENERAL)


def by_keys(keys: Set[str]) -> Dialect:
    return next((dialect for required, dialect in _KEYS if required <= keys), GENERAL)
