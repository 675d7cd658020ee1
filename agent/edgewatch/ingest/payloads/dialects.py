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
    only: str = ""  # if those keys are common words: all the keys that such a payload may have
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
        (COMMAND, r"^/sp_bv1/0/[^/]+/[nd]cmd/"),
        (COMMAND, level("(?:node|device)_control")),
        (RADIO, r"^/sp_bv1/0/state/"),
        (RADIO, leaf("bd_seq")),
        (DISCOVERY, level("properties (?:node|device)_info")),
    ),
    renames=((r"^(spBv1\.0/[^/]+)/[ND](?:BIRTH|DATA)/", r"\1/"),),
)

_SMALL_BATTERY = (BATTERY, leaf("battery_* batt_* bat bat_(?:v|mv|status|level) v_batt?"))
_LORAWAN = Rules(
    _SMALL_BATTERY,
    (SETTING, leaf("*_mode? *_interval")),
    (IDENTIFIER, leaf(r"bytes/\d+ port payload raw valid")),
)
_SHELLY = Rules(
    (FIRMWARE, r"/(?:status|rpc(?:/\w+)?)/(?:sys|wifi|cloud|mqtt|ble|ws|eth|knx|matter|zigbee|script_\d+)/"),
    (FIRMWARE, r"^/shellies/[^/]+/info/"),
    (EVENT, level(r"rpc/(?:\w+/)?events input_event longpush act_reasons")),
    (BATTERY, level(r"devicepower_\d+")),
    (BATTERY, leaf(r"sensor/(?:battery|charger|ext_power) bat bat/\w+")),
    (TWIN, level("*_by_minute (?:ext_)?temperature_f ext_(?:temperatures|humidities)_*")),
    (TIMESTAMP, leaf("*_ts timer_* move_* has_timer")),
    (SETTING, leaf(r"pos_control transition effect mode cover_\d+/state last_direction")),
    (ERROR, leaf("overpower_value loaderror calibrated is_valid")),
    ("counter", leaf("total_returned *_total_act(?:_ret)?")),
    ("setpoint", leaf("brightness gain red green blue white")),
)
_TASMOTA_OUTPUTS = r"power\d*|dimmer\d*|fan_?speed|shutter\d+|switch\d+|zb_received"
_ENTITIES = (
    "(?:binary_|text_)?sensor|switch|light|fan|cover|climate|number|select|lock|valve|humidifier"
    "|water_heater|weather|input_[a-z]+"
)
_HOME_ASSISTANT = r"(?:home_?assistant|hass\w*|ha|\w*statestream)"
_SENML = Rules(("counter", leaf("sum")))

DIALECTS = (
    SPARKPLUG,
    Dialect(
        "Zigbee2MQTT",
        topic=r"(?:^|/)(?:zigbee2mqtt|z2m)[^/]*/",
        keys="linkquality",
        records=False,
        rules=Rules(
            (DISCOVERY, r"/(?:zigbee2mqtt|z2m)[^/]*/bridge/"),
            (DISCOVERY, leaf(r"*_network_address *_date_code")),
            (FIRMWARE, leaf(r"update/\w+ update_* *_outage_count trigger_count elapsed")),
            _SMALL_BATTERY,
            (EVENT, leaf("action_* click *_since")),
            (
                SETTING,
                leaf(
                    "*_(?:calibration|precision|sensitivity|timeout|delay|interval|threshold|limit)_*"
                    " *_(?:behaviou?r|memory|mode|startup|offset|transition)_* *_detection child_lock led_*"
                    " indicator_* countdown_* auto_(?:off|lock) (?:min|max)_* *_(?:min|max) keep_time preset"
                    " (?:away|eco|comfort|boost|holiday|frost_protection)_(?:preset_)?(?:temperature|time)"
                ),
            ),
            (SETTING, level("*_options level_config (?:weekly_)?schedule")),
            (SETTING, leaf("(?:min|max)imum_* fading_time do_not_disturb")),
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
            (FIRMWARE, level(r"info\d status\d*/status(?!_sns|_sts)\w* hass_state ble margins")),
            (FIRMWARE, rf"/(?:state|result|status_sts)/(?!(?:{_TASMOTA_OUTPUTS})/)\w+/"),
            (RADIO, leaf(r"endpoint device *_seen_* zone_status_* 0\w{3}_\d\d [a-f\d]{4}/[a-f\d]{4}")),
            (EVENT, level(r"(?:ir|rf|serial|tuya)_received button\d+")),
            (BATTERY, leaf("battery battery_(?:percentage|voltage)")),
            (TWIN, leaf(r"energy/(?:yesterday|period)_*(?:/\d)?")),
            ("counter", leaf(r"energy/(?:total_*|today_*|(?:ex|im)port_active)(?:/\d)? counter/c\d+")),
            ("setpoint", leaf(r"dimmer\d*")),
        ),
        renames=(
            (r"\b(?:tele|stat)/(.*)(?:STATE|RESULT|STATUS\d+/StatusSTS)/(POWER\d*)$", r"stat/\1\2"),
            (r"\bstat/(.*)STATUS\d+/StatusSNS/", r"tele/\1SENSOR/"),
        ),
    ),
    Dialect(
        "Shelly notifications",
        topic=r"/events/rpc$",
        unwrap=envelope(body="params", device="src", stamp="params.ts"),
        records=False,
        rules=_SHELLY,
        renames=((r"/events/rpc/", "/status/"),),
    ),
    Dialect(
        "Shelly",
        topic=r"^shell(?:ies/|y[^/]*/status)|/status/(?:[a-z0-9]+:\d+|sys|wifi|cloud|mqtt|ble|ws|eth)$",
        records=False,
        rules=_SHELLY,
    ),
    Dialect(
        "rtl_433",
        topic=r"(?i)(?:^|/)rtl[-_]?433",
        keys="model mic, model time battery_ok, model protocol rssi",
        unwrap=envelope(device="type model subtype channel id", stamp="time"),
        records=False,
        rules=Rules(
            (FIRMWARE, level("states")),
            (RADIO, leaf(r"freq\d? noise mod mic protocol duration repeats? transmit raw_* data tristate")),
            (IDENTIFIER, leaf("channel subtype sid rid house_code unit")),
            (ERROR, leaf(r"status flags? exception unknown\w* startup test button")),
            (BATTERY, leaf("*_battery_* newbattery supercap_v")),
        ),
        renames=((r"(?i)(rtl[-_]?433.*)/events/", r"\1/devices/"),),
    ),
    Dialect(
        "OpenMQTTGateway",
        topic=r"/\w+toMQTT(?:/|$)|/MQTTto|/(?:OMG_|OpenMQTTGateway)",
        unwrap=envelope(device="id"),
        records=False,
        rules=Rules(
            (COMMAND, r"/mqttto"),
            (FIRMWARE, level("(?:sys|rls|log|web_ui|ssd1306)to_mqtt")),
            (SETTING, r"/(?:bt|rf)to_mqtt/\w+/$"),
            (EVENT, level("(?:433|315|868|ir|rf2|srfb|pilight|rfm69)to_mqtt")),
            (RADIO, r"(?:btto_mqtt|presence)/.*/distance/$"),
            (RADIO, leaf(r"pferror packet_size packet(?:_\d)? (?:service|manufacturer)_data_*")),
            (IDENTIFIER, leaf("servicedatauuid mfid major minor cidc acts cont track prmac encr name brand")),
            _SMALL_BATTERY,
        ),
    ),
    Dialect(
        "The Things Stack",
        topic=r"^v3/[^/]+/devices/[^/]+/(?:up$|join$|down/|service/|location/)",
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
        topic=r"(?:^|/)(?:application/[^/]+/device/[0-9a-fA-F]{16}|gateway/[0-9a-f]{16}/(?:event|state))/",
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
        topic=r"(?:^|/)[NRW]/(?:[0-9a-f]{12}/|\w+/(?:keepalive$|[a-z0-9]+/\d+/[A-Z]))",
        records=False,
        rules=Rules(
            (COMMAND, r"^/(?:[^/]+/)?[rw]/"),
            (FIRMWARE, r"/n/\w+/(?:platform|logger|fronius|modbustcp|vecan|adc|ble|modem)/"),
            (
                DISCOVERY,
                level("mgmt info devices interfaces capabilities history link debug batteries timers"),
            ),
            (ERROR, level("alarms leds")),
            (ERROR, leaf("*_error_* *_off_reason")),
            (IDENTIFIER, leaf("*_instance *_name position role *_service *_index (?:nr|number)_of_*")),
            (SETTING, leaf("connected full_publish_completed installed_capacity max_power")),
            ("counter", leaf(r"energy/\w+ yield/(?:user|system)")),
            ("setpoint", leaf("*_mode *_state *_status source *_limit")),
        ),
        renames=((r"/value$", ""),),
    ),
    Dialect(
        "OPC UA PubSub",
        keys="Messages MessageType, Messages MessageId, Messages PublisherId, MessageType PublisherId,"
        " DataSetWriterId, DataSetWriterName, Payload MetaDataVersion",
        unwrap=envelopes.opc_ua,
        records=False,
        renames=((r"(?:/Value|/Body)+(?=(?:/\d+)?$)", ""),),
    ),
    Dialect("Telegraf", keys="fields name", unwrap=envelopes.telegraf, records=False),
    Dialect("SenML", keys="bn, n u v, n vb, n vs, n vd", unwrap=envelopes.senml, rules=_SENML),
    Dialect(
        "SenML with few labels",
        keys="bt n, bu, bv, bver, n v, n s",
        only="bt bu bv bs bver n u v vb vs vd s t ut ct e",
        unwrap=envelopes.senml,
        rules=_SENML,
    ),
    Dialect("Kepware", keys="timestamp values", rules=Rules((FIRMWARE, r"/_(?:system|statistics|hints)/"))),
    Dialect(
        "Home Assistant statestream and ESPHome",
        topic=rf"^{_HOME_ASSISTANT}/|/(?:{_ENTITIES})/[^/]+/[a-z0-9_]+(?:/state)?$",
        rules=Rules(
            (EVENT, rf"^/{_HOME_ASSISTANT}/(?:automation|script|scene|update|button|event|media_player)/"),
            (DISCOVERY, rf"^/{_HOME_ASSISTANT}/zone/"),
            (
                DISCOVERY,
                leaf(
                    "supported_* friendly_name unit_of_measurement icon attribution editable restored initial"
                    " assumed_state (?:device|state)_class min max *_step *_precision gps_accuracy"
                    r" (?:min|max)_(?:temp|humidity|mireds|color_\w+) (?:options|\w+_modes|\w+_list)/\d+"
                )
                + "(?<!/state/)",  # attributes, and not entities of such a name
            ),
            (
                SETTING,
                leaf(r"*_mode (?:climate|select|input_select|input_text)/\w+/state hvac_action effect"),
            ),
            (RADIO, leaf("binary_sensor/status")),
            (BATTERY, r"/battery_level/$"),
            ("setpoint", leaf(r"(?:input_)?number/\w+ (?:climate|water_heater)/\w+/temperature")),
            ("setpoint", r"/light/\w+/.*(?:brightness|color)"),
        ),
    ),
)

_TOPICS = [(re.compile(dialect.topic), dialect) for dialect in DIALECTS if dialect.topic]
_KEYS = [(set(keys.split()), d) for d in DIALECTS if d.keys for keys in d.keys.split(",")]


def by_topic(topic: str) -> Dialect:
    return next((dialect for pattern, dialect in _TOPICS if pattern.search(topic)), GENERAL)


def by_keys(keys: Set[str]) -> Dialect:
    fitting = (dialect for required, dialect in _KEYS if required <= keys)
    return next((d for d in fitting if not d.only or keys <= set(d.only.split())), GENERAL)
