"""What is particular to each family of publishers. A new dialect is one more row of DIALECTS."""

from __future__ import annotations

import re
from collections.abc import Set
from dataclasses import dataclass, field

from edgewatch.ingest.payloads import envelopes
from edgewatch.ingest.payloads.envelopes import Unwrap, envelope
from edgewatch.ingest.payloads.rules import Rules, any_of, leaf, level
from edgewatch.ingest.payloads.vocabulary import (
    BATTERY,
    COMMAND,
    DISCOVERY,
    ERROR,
    EVENT,
    FIRMWARE,
    FORECAST,
    IDENTIFIER,
    RADIO,
    SETTING,
    TIMESTAMP,
    TWIN,
    WHEREABOUTS,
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
    (EVENT, r"/device/\w+/event/integration/"),
    (IDENTIFIER, leaf(r"bytes/\d+ port payload raw valid")),
)
_SHELLY = Rules(
    (FIRMWARE, r"/(?:status|rpc(?:/\w+)?)/(?:sys|wifi|cloud|mqtt|ble|ws|eth|knx|matter|zigbee|script_\d+)/"),
    (FIRMWARE, r"^/shellies/[^/]+/info/"),
    (EVENT, level(r"rpc/(?:\w+/)?events input_event longpush act_reasons")),
    (BATTERY, level(r"devicepower_\d+")),
    (RADIO, level(r"bthomedevice_\d+")),
    (BATTERY, leaf(r"sensor/(?:battery|charger|ext_power) bat bat/\w+")),
    (TWIN, level("*_x?by_minute (?:ext_)?temperature_f ext_(?:temperatures|humidities)_*")),
    (TIMESTAMP, leaf("*_ts timer_* move_* has_timer")),
    (SETTING, leaf(r"pos_control transition effect mode cover_\d+/state last_direction")),
    (ERROR, leaf("overpower_value loaderror calibrated is_valid")),
    ("counter", leaf("xtotal total_returned *_total_act(?:_ret)?")),
    ("setpoint", leaf("brightness gain red green blue white")),
)
_TASMOTA_OUTPUTS = r"power\d*|dimmer\d*|fan_?speed|shutter\d+|switch\d+|zb_received"
_ENTITIES = (
    "(?:binary_|text_)?sensor|switch|light|fan|cover|climate|number|select|lock|valve|humidifier"
    "|water_heater|weather|input_[a-z]+"
)
_HOME_ASSISTANT = r"(?:home_?assistant|hass\w*|ha|\w*statestream)"
_MAC = r"(?:[0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}"


def _z_wave(names: str, numbers: str) -> str:
    """Matches the values of these command classes, in topics that name them and in those that number them."""
    return rf"/{any_of(names)}/endpoint_\d+/|/{any_of(numbers)}/\d+/[a-z]"


_Z_WAVE = Rules(
    (EVENT, r"/_(?:events|clients)/"),
    (RADIO, leaf(r"status(?:/\d+)? last_active")),
    (DISCOVERY, level("nodeinfo") + r"|/zwave\w*/driver/"),
    (BATTERY, _z_wave("battery", "128")),
    (SETTING, r"/112/\d+/\d+/(?:\d+/)?(?:value/)?$"),
    (SETTING, _z_wave("configuration protection user_code wake_up indicator clock", "117 99 132 135 129")),
    (FIRMWARE, _z_wave("version manufacturer_specific zwave_plus_info node_naming", "134 114 94 119")),
    (EVENT, _z_wave("central_scene scene_activation", "91 43")),
    (COMMAND, r"/(?:endpoint_)?\d+/" + any_of("target_* duration up down restore_previous reset") + "/"),
    ("setpoint", r"/\d+/setpoint/|/thermostat_setpoint/"),
    ("counter", r"/value/6553[678]/"),  # an electric meter's kWh
)
_SENML = Rules(("counter", leaf("sum")))
SENML = Dialect("SenML", keys="bn, n u v, n vb, n vs, n vd", unwrap=envelopes.senml, rules=_SENML)
INDUSTRIAL_EDGE = Dialect(
    "Siemens Industrial Edge",
    topic=r"(?:^|/)ie/[dms]/j/",
    rules=Rules((DISCOVERY, r"/ie/[ms]/j/.*/$"), (IDENTIFIER, leaf("rseq md_hash_ver"))),
    renames=((r"/records/(?:\d+/)?vals/", "/vals/"),),
)

DIALECTS = (
    SPARKPLUG,
    INDUSTRIAL_EDGE,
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
        keys="sys cloud mqtt",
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
            (TWIN, leaf(r"tempf\d")),
            (RADIO, r"/btto_mqtt/.*/tx/$"),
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
    SENML,
    Dialect(
        "SenML with few labels",
        keys="bt n, bu, bv, bver, n v, n s",
        only="bt bu bv bs bver n u v vb vs vd s t ut ct e",
        unwrap=envelopes.senml,
        rules=_SENML,
    ),
    Dialect("Neuron", keys="node group values", rules=Rules((DISCOVERY, level("metas")))),
    Dialect("Advantech WISE", keys="s t q c", rules=Rules((ERROR, leaf(r"[stqc] \w+_st\d+")))),
    Dialect(
        "OwnTracks",
        topic=r"(?:^|/)owntracks/",
        keys="_type lat lon",
        rules=Rules((WHEREABOUTS, "/")),
    ),
    Dialect("Kepware", keys="timestamp values", rules=Rules((FIRMWARE, r"/_(?:system|statistics|hints)/"))),
    Dialect(
        "Home Assistant statestream and ESPHome",
        topic=rf"^{_HOME_ASSISTANT}/|/(?:{_ENTITIES})/[^/]+/[a-z0-9_]+(?:/state)?$",
        rules=Rules(
            (EVENT, rf"^/{_HOME_ASSISTANT}/(?:automation|script|scene|update|button|event|media_player)/"),
            (DISCOVERY, rf"^/{_HOME_ASSISTANT}/zone/"),
            (WHEREABOUTS, rf"^/{_HOME_ASSISTANT}/(?:device_tracker|person)/"),
            (FORECAST, r"/sensor/\w+/(?:raw_)?(?:today|tomorrow)/\d+/"),
            (FIRMWARE, leaf("sensor/loop_time")),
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
    # After Home Assistant, whose entities are often named for these.
    Dialect(
        "Z-Wave JS UI",
        topic=r"(?:^|/)zwave[^/]*/|/endpoint_\d+/",
        rules=_Z_WAVE,
        renames=((r"/value$", ""),),
    ),
    Dialect(
        "Z-Wave JS UI with whole value ids",
        keys="commandClass nodeId property",
        unwrap=envelope(body="value", stamp="lastUpdate"),
        rules=_Z_WAVE,
    ),
    Dialect(
        "EMS-ESP",
        topic=r"(?:^|/)ems-esp[^/]*/",
        rules=Rules(
            (FIRMWARE, level("heartbeat info response")),
            (TIMESTAMP, leaf(r"\w*uptime maintenance\w*")),
            (ERROR, leaf(r"service_code\w* last_code")),
            (
                SETTING,
                leaf(r"\w*(?:hyst(?:on|off)|delay|offset|mode) pump_mod_m(?:in|ax) burn_m(?:in|ax)\w+"),
            ),
            ("setpoint", leaf(r"(?:ww)?se[lt]\w*temp")),
            ("counter", leaf(r"\w*(?:starts|workm(?:in)?)")),
        ),
    ),
    Dialect(
        "evcc",
        topic=r"(?:^|/)evcc[^/]*/(?:site|loadpoints|vehicles|updated)\b",
        rules=Rules(
            (FORECAST, level("forecast suggestion")),
            (TWIN, level("statistics")),
            (SETTING, r"/evcc\w*/vehicles/"),
            (DISCOVERY, leaf("loadpoints site/(?:pv|battery|aux|ext) devices")),  # the lengths of lists
            (SETTING, level("*_(?:plans?|smart|effective|feature)_*")),
            (
                SETTING,
                leaf(
                    "*_(?:min|max|limit|priority|buffer|residual|threshold|delay|configured|mode|boost)_*"
                    " *_(?:capacity|control|controllable|title) interval"
                ),
            ),
            (TIMESTAMP, leaf("*_duration *_remaining")),
        ),
    ),
    Dialect(
        "Frigate",
        topic=r"(?:^|/)frigate[^/]*/",
        rules=Rules(
            (EVENT, r"/frigate\w*/" + any_of("events reviews triggers tracked_object_update") + "/"),
            (FIRMWARE, r"/frigate\w*/" + any_of("stats camera_activity") + "/"),
            (SETTING, r"/(?:state|suspended)/$"),
        ),
    ),
    Dialect(
        "WeeWX",
        topic=r"^weather/\w+$|(?:^|/)weewx/",
        keys="usUnits",
        rules=Rules(
            (SETTING, leaf("us_units interval_*")),
            (FORECAST, leaf("forecast_(?:rule|icon)")),
            (RADIO, leaf("rx_check_percent")),
            (BATTERY, leaf("*_battery_status_* cons_battery_voltage_*")),
            ("measurement", leaf("rain_(?:in|cm|mm)")),  # since the last message
            ("counter", leaf("(?:day|month|year|storm)_(?:rain|et)_*")),
        ),
        renames=((r"\b(weather|weewx)/loop/", r"\1/"),),
    ),
    Dialect(
        "Ruuvi Gateway",
        keys="gw_mac data",
        unwrap=envelopes.ruuvi,
        rules=Rules(
            (RADIO, leaf(r"cnt ble_* aoa/\d+")),
            (IDENTIFIER, leaf("data data_format gwts")),
            (BATTERY, leaf("voltage")),
        ),
        renames=((rf"{_MAC}/(?={_MAC}/)", ""),),
    ),
    Dialect(
        "ThingsBoard",
        topic=r"^v1/(?:devices/me|gateway)/",
        rules=Rules((DISCOVERY, r"^/v1/(?:devices/me|gateway)/(?:attributes|connect|disconnect|claim)/")),
        renames=((r"^(v1/gateway/telemetry/[^/]+)/\d+/", r"\1/"), (r"/values/", "/")),
    ),
    Dialect("Node-RED", keys="_msgid payload", unwrap=envelope(body="payload", device="topic")),
    Dialect(
        "Domoticz",
        keys="idx nvalue dtype",
        unwrap=envelope(device="idx name"),
        records=False,
        rules=Rules(
            _SMALL_BATTERY,
            (IDENTIFIER, leaf("unit description")),
        ),
    ),
    Dialect(
        "Meshtastic",
        keys="from to sender payload, from to sender id",
        unwrap=envelopes.meshtastic,
        records=False,
        rules=Rules(
            _SMALL_BATTERY,
            (RADIO, leaf("air_util_tx channel_utilization neighbors_count *_interval_secs num_* sats_*")),
            (RADIO, leaf("hops?_* next_hop relay_node precision_bits [phv]dop error_reason")),
            (RADIO, r"/\d+/" + any_of("neighbors route_* snr_*") + "/"),
            (WHEREABOUTS, leaf("altitude_* ground_(?:speed|track)")),
            (IDENTIFIER, leaf("hardware role (?:short|long)_name text expire locked_to gpio_mask")),
        ),
        renames=((r"/![0-9a-f]{8}/", "/"),),
    ),
)

_TOPICS = [(re.compile(dialect.topic), dialect) for dialect in DIALECTS if dialect.topic]
_KEYS = [(set(keys.split()), d) for d in DIALECTS if d.keys for keys in d.keys.split(",")]


def by_topic(topic: str) -> Dialect:
    return next((dialect for pattern, dialect in _TOPICS if pattern.search(topic)), GENERAL)


def by_keys(keys: Set[str]) -> Dialect:
    fitting = (dialect for required, dialect in _KEYS if required <= keys)
    return next((d for d in fitting if not d.only or keys <= set(d.only.split())), GENERAL)
