"""Model-written messages of every family, with the exact sensors that each gives.

In a sample, `@` in an expected name stands for the topic.
"""
# ruff: noqa: E501

import json

import pytest

from edgewatch.ingest.message import Message
from edgewatch.ingest.payloads import PayloadReader

NOW = 1780000000.0
ISO = "2026-05-28T20:26:40Z"
EUI = "02a1b2c3d4e5f607"
RPC = {"src": "shellyplus-1", "dst": "shellyplus-1/events"}
UPLINK = {"end_device_ids": {"device_id": "well"}, "received_at": ISO}
UA = {"MessageId": "9", "MessageType": "ua-data", "PublisherId": "plc"}
MESH = {"from": 11, "to": 4294967295, "id": 99123123, "channel": 0, "sender": "!0200000b"}
TAG = "02:00:00:00:00:02"
RUUVI = {"gw_mac": "02:00:00:00:00:01", "rssi": -50, "gwts": "1779000000", "cnt": "55", "coords": ""}

# fmt: off
SAMPLES = {
    "zigbee2mqtt": [
        ("zigbee2mqtt/hall/door", {"contact": False, "battery": 97, "battery_low": False, "voltage": 3005, "linkquality": 40, "power_outage_count": 6}, {"@/contact": 0}),
        ("zigbee2mqtt/trv", {"local_temperature": 19.5, "current_heating_setpoint": 21, "position": 35, "local_temperature_calibration": -1, "child_lock": "UNLOCK", "system_mode": "off", "max_temperature": 30, "eco_temperature": 16, "weekly_schedule": {"1": {"transitions": [{"transitionTime": 360}]}}}, {"@/local_temperature": 19.5, "@/current_heating_setpoint": 21, "@/position": 35}),
        ("zigbee2mqtt/relay", {"state_l1": "ON", "state_l2": "OFF", "power_l1": 5, "power_on_behavior_l1": "off", "indicator_mode": "off", "countdown_l1": 0}, {"@/state_l1": 1, "@/state_l2": 0, "@/power_l1": 5}),
        ("zigbee2mqtt/button", {"action": "on", "action_rate": 50, "action_group": 901, "linkquality": 3}, {}),
        ("zigbee2mqtt/loft", {"temperature": 9.5, "device": {"friendlyName": "loft", "ieeeAddr": "0x01", "networkAddress": 4411, "applicationVersion": 3, "manufacturerID": 4151, "dateCode": "20240101", "softwareBuildID": "3000"}}, {"@/temperature": 9.5}),
        ("zigbee2mqtt/loft/humidity", "61.5", {"@": 61.5}),
        ("zigbee2mqtt/loft/linkquality", "61", {}),
        ("zigbee2mqtt/loft/update-installed_version", "61", {}),
        ("zigbee2mqtt/footbridge", {"temperature": 4}, {"@/temperature": 4}),
        ("zigbee2mqtt/bridge/health", {"os": {"memory_percent": 40}, "process": {"uptime_sec": 5}}, {}),
        ("zigbee2mqtt/relay/l1/set", {"state": "ON"}, {}),
        ("house/zb/plug", {"voltage": 229, "linkquality": 90, "motion_sensitivity": 3}, {"@/voltage": 229}),
        ("zigbee2mqtt/Küche/温度計", {"temperature": 21.5}, {"@/temperature": 21.5}),
    ],
    "tasmota": [
        ("tele/vat/SENSOR", {"Time": "2026-05-28T22:26:40", "DS18B20-1": {"Id": "000000123456", "Temperature": 60.5}, "DS18B20-2": {"Id": "0000001234E7", "Temperature": None}, "Switch1": "ON", "ANALOG": {"A0": 512}, "COUNTER": {"C1": 88}, "TempUnit": "C"}, {"@/DS18B20-1/Temperature": 60.5, "@/Switch1": 1, "@/ANALOG/A0": 512, "@/COUNTER/C1": 88}),
        ("tele/plug/SENSOR", {"ENERGY": {"Total": 3.5, "Yesterday": 1.25, "Today": 0.5, "Period": 2, "Power": 40, "Factor": 0.9}}, {"@/ENERGY/Total": 3.5, "@/ENERGY/Today": 0.5, "@/ENERGY/Power": 40, "@/ENERGY/Factor": 0.9}),
        ("stat/plug/POWER2", "OFF", {"@": 0}),
        ("stat/plug/RESULT", {"POWER2": "ON"}, {"stat/plug/POWER2": 1}),
        ("stat/plug/RESULT", {"TelePeriod": 60, "SetOption19": "OFF", "Timer1": {"Enable": 1}}, {}),
        ("plug/tele/STATE", {"UptimeSec": 5, "Vcc": 3.3, "POWER": "ON", "Berry": {"HeapUsed": 4, "Objects": 45}}, {"plug/stat/POWER": 1}),
        ("stat/vat/STATUS10", {"StatusSNS": {"Time": "2026-05-28T22:26:40", "SHT3X": {"Humidity": 40.5}}}, {"tele/vat/SENSOR/SHT3X/Humidity": 40.5}),
        ("stat/vat/STATUS11", {"StatusSTS": {"Heap": 20, "Sleep": 50, "POWER": "OFF", "Wifi": {"AP": 1}}}, {"stat/vat/POWER": 0}),
        ("stat/vat/STATUS", {"Status": {"Module": 1, "Power": 1, "LedState": 1}}, {}),
        ("stat/vat/STATUS0", {"Status": {"Module": 1}, "StatusMEM": {"Free": 3}, "StatusSNS": {"SHT3X": {"Humidity": 41}}}, {"tele/vat/SENSOR/SHT3X/Humidity": 41}),
        ("stat/vat/STATUS4", {"StatusMEM": {"ProgramSize": 600, "Free": 300}}, {}),
        ("tele/vat/INFO3", {"Info3": {"RestartReason": "Power On", "BootCount": 7}}, {}),
        ("tele/vat/LWT", "Online", {}),
        ("tele/zb/SENSOR", {"ZbReceived": {"0x1A2B": {"Device": "0x1A2B", "Name": "attic", "Temperature": 30.5, "BatteryPercentage": 90, "Endpoint": 1, "LinkQuality": 70, "0500<00": "200000010000", "EF00/0202": 24}}}, {"@/ZbReceived/0x1A2B/Temperature": 30.5}),
        ("tele/rf/RESULT", {"RfReceived": {"Sync": 12000, "Low": 400, "High": 1200, "Data": "123456"}}, {}),
        ("tele/meter/SENSOR", {"SML": {"Total_in": 901.5, "Power_curr": 310, "Meter_id": "0901454"}}, {"@/SML/Total_in": 901.5, "@/SML/Power_curr": 310}),
    ],
    "esphome and statestream": [
        ("shed/sensor/shed_wifi_signal_db/state", "-61", {}),
        ("shed/sensor/uptime_sensor/state", "5512", {}),
        ("shed/sensor/esphome_version/state", "2026.4", {}),
        ("shed/sensor/depth/state", "nan", {}),
        ("shed/sensor/battery_voltage/state", "12.6", {"@": 12.6}),
        ("shed/climate/heater/current_temperature/state", "8.5", {"@": 8.5}),
        ("shed/climate/heater/mode/state", "off", {}),
        ("shed/fan/vent/speed_level/state", "2", {"@": 2}),
        ("shed/light/lamp/state", {"color_mode": "onoff", "state": "ON", "color": {}}, {"@/state": 1}),
        ("shed/status", "online", {}),
        ("esphome/discover/shed", {"ip": "192.0.2.9", "port": 6053, "version": "2026.4.1"}, {}),
        ("homeassistant/sensor/pool/state", "unavailable", {}),
        ("homeassistant/climate/den/current_temperature", "20.5", {"@": 20.5}),
        ("homeassistant/climate/den/max_temp", "35", {}),
        ("homeassistant/climate/den/target_temp_step", "0.5", {}),
        ("ha/number/limit/max", "100", {}),
        ("ha/automation/night/state", "on", {}),
        ("ha/automation/night/current", "0", {}),
        ("homeassistant/zone/home/radius", "100", {}),
        ("homeassistant/sensor/pool/friendly_name", '"3"', {}),
        ("homeassistant/sensor/edgewatch_shed_incidents/state", "1", {}),
        ("site/sensor/boiler/temperature", "61", {"@": 61}),
    ],
    "shelly": [
        ("shellies/em3-1/emeter/2/voltage", "231.5", {"@": 231.5}),
        ("shellies/em3-1/emeter/2/total", "9001.5", {"@": 9001.5}),
        ("shellies/ht-1/sensor/humidity", "55.5", {"@": 55.5}),
        ("shellies/ht-1/sensor/error", "0", {}),
        ("shellies/ht-1/sensor/act_reasons", ["sensor"], {}),
        ("shellies/dw-1/sensor/state", "close", {"@": 0}),
        ("shellies/i3-1/input_event/0", {"event": "S", "event_cnt": 41}, {}),
        ("shellies/i3-1/online", "true", {}),
        ("shellies/i3-1/info", {"ram_free": 39000, "relays": [{"ison": True}]}, {}),
        ("shellies/dim-1/light/0/status", {"ison": True, "has_timer": False, "timer_remaining": 0, "brightness": 40}, {"@/ison": 1, "@/brightness": 40}),
        ("shellies/s1-1/ext_temperature/0", "-127", {}),
        ("garage/status/em:0", {"id": 0, "a_act_power": 12.5, "b_act_power": -3, "n_current": None, "user_calibrated_phase": []}, {"@/a_act_power": 12.5, "@/b_act_power": -3}),
        ("garage/status/cover:0", {"id": 0, "state": "stopped", "current_pos": 40, "pos_control": True, "last_direction": "open"}, {"@/current_pos": 40}),
        ("garage/status/sys", {"mac": "020000000001", "restart_required": False, "ram_free": 100, "fs_free": 7, "cfg_rev": 3}, {}),
        ("garage/status/cloud", {"connected": True}, {}),
        ("garage/events/rpc", RPC | {"method": "NotifyFullStatus", "params": {"ts": 1.5, "cloud": {"connected": False}, "sys": {"ram_free": 9}, "devicepower:0": {"battery": {"V": 5.5}}, "temperature:0": {"id": 0, "tC": 4.5, "tF": 40.1}}}, {"garage/status/shellyplus-1/temperature:0/tC": 4.5}),
        ("shellyplus-1/events/rpc", RPC | {"method": "NotifyStatus", "params": {"switch:1": {"id": 1, "apower": 2}}}, {"shellyplus-1/status/switch:1/apower": 2}),
        ("garage/events/rpc", RPC | {"method": "NotifyEvent", "params": {"ts": NOW, "events": [{"component": "input:0", "id": 0, "event": "btn_down", "cfg_rev": 4}]}}, {}),
        ("garage/command/switch:0", "on", {}),
    ],
    "rtl_433": [
        ("rtl_433/pi/events", {"time": "2026-05-28 20:26:40", "model": "Nexus-TH", "id": 7, "channel": 1, "temperature_C": 3.5}, {"rtl_433/pi/devices/Nexus-TH/1/7/temperature_C": 3.5}),
        ("rtl_433/pi/events", {"time": "2026-05-28 20:26:40", "model": "Nexus-TH", "id": 1, "channel": 7, "temperature_C": 4.5}, {"rtl_433/pi/devices/Nexus-TH/7/1/temperature_C": 4.5}),
        ("radio", {"time": "1780000000", "model": "Toyota", "type": "TPMS", "id": "0a1b", "status": 128, "pressure_PSI": 33.5, "mic": "CRC", "freq1": 433.9}, {"radio/TPMS/Toyota/0a1b/pressure_PSI": 33.5}),
        ("rtl_433/pi/events", {"model": "Acurite-5n1", "message_type": 56, "id": 55, "sequence_num": 2, "battery_mV": 2900, "wind_avg_km_h": 4}, {"rtl_433/pi/devices/Acurite-5n1/55/wind_avg_km_h": 4}),
        ("rtl_433/pi/states", {"enabled": 200, "frames": {"count": 4}}, {}),
        ("rtl_433/pi/devices/Nexus-TH/1/7/noise", "-20.5", {}),
    ],
    "openmqttgateway": [
        ("home/gw/BTtoMQTT/020000AABBCC", {"id": "02:00:00:AA:BB:CC", "rssi": -70, "distance": 4.5, "adv_type": 0, "servicedata": "71209800"}, {}),
        ("home/gw/BTtoMQTT/020000AABBCC", {"id": "02:00:00:AA:BB:CC", "name": "Flower", "moi": 31, "fer": 120, "lux": "253"}, {"@/moi": 31, "@/fer": 120, "@/lux": 253}),
        ("home/gw/BTtoMQTT", {"bleconnect": True, "interval": 55555, "scanduration": 10000, "onlysensors": False}, {}),
        ("home/gw/RTL_433toMQTT/Acurite-606TX/90", {"model": "Acurite-606TX", "id": 90, "temperature_C": 1.5, "protocol": "Acurite", "rssi": -80, "duration": 90000}, {"@/temperature_C": 1.5}),
        ("home/gw/433toMQTT", {"value": 1394004, "protocol": 1, "length": 24, "delay": 315}, {}),
        ("home/gw/LORAtoMQTT", {"id": "node4", "tempc": 7.5, "rssi": -100, "snr": 9, "pferror": -300, "packetSize": 30}, {"@/node4/tempc": 7.5}),
        ("home/gw/commands/MQTTto433", {"value": 1}, {}),
        ("home/gw/DISTtoMQTT/sr04", {"distance": 71.5}, {"@/distance": 71.5}),
    ],
    "lorawan": [
        ("v3/farm@ttn/devices/well/up", UPLINK | {"uplink_message": {"f_cnt": 3, "decoded_payload": {"BatV": 3.6, "depth": 4.5, "probe": {"ec": 410}}}}, {"@/depth": 4.5, "@/probe/ec": 410}),
        ("v3/farm@ttn/devices/well/up", UPLINK | {"uplink_message": {"normalized_payload": [{"air": {"temperature": 3.5}}]}}, {"@/0/air/temperature": 3.5}),
        ("v3/farm@ttn/devices/well/up", UPLINK | {"uplink_message": {"decoded_payload": {"err": 0, "valid": True, "messages": [{"measurementId": 4097, "measurementValue": 8.5, "type": "Air Temperature"}]}}}, {"@/messages/Air Temperature": 8.5}),
        ("v3/farm@ttn/devices/well/join", UPLINK | {"join_accept": {"session_key_id": "12"}}, {}),
        ("v3/farm@ttn/devices/well/down/queued", UPLINK | {"downlink_queued": {"decoded_payload": {"valve": 1}}}, {}),
        ("bridge/lora", UPLINK | {"uplink_message": {"decoded_payload": {"depth": 2}}}, {"bridge/lora/well/depth": 2}),
        (f"application/4/device/{EUI}/event/up", {"applicationID": "4", "deviceName": "silo", "devEUI": EUI, "fCnt": 9, "objectJSON": '{"level":7.5}'}, {f"application/device/{EUI}/silo/level": 7.5}),
        (f"application/4/device/{EUI}/rx", {"deviceName": "silo", "object": {"temperatureSensor": {"1": 2.5, "2": 3.5}}}, {f"application/device/{EUI}/silo/temperatureSensor/{k}": k + 1.5 for k in (1, 2)}),
        (f"application/4/device/{EUI}/event/status", {"deviceInfo": {"deviceName": "silo"}, "margin": 7, "batteryLevel": 88.5}, {}),
        (f"application/4/device/{EUI}/command/down", {"object": {"valve": 1}}, {}),
        (f"eu868/gateway/{EUI}/event/stats", {"rxPacketsReceived": 4}, {}),
    ],
    "victron": [
        ("N/02aabbccddee/tank/22/Level", {"value": 61.5, "min": 0, "max": 100}, {"@": 61.5}),
        ("N/02aabbccddee/system/0/Relay/1/State", {"value": 1}, {"@": 1}),
        ("N/02aabbccddee/solarcharger/1/ErrorCode", {"value": 17}, {}),
        ("N/02aabbccddee/solarcharger/1/History/Daily/3/Yield", {"value": 4.5}, {}),
        ("N/02aabbccddee/system/0/Serial", {"value": "020011223344"}, {}),
        ("N/02aabbccddee/settings/0/Settings/LEDs/Enable", {"value": 1, "min": 0, "max": 1}, {}),
        ("N/02aabbccddee/battery/1/Mgmt/ProcessVersion", {"value": "2.5"}, {}),
        ("N/02aabbccddee/heartbeat", {"value": 1779000000}, {}),
        ("W/floor1/temperature", "19", {"@": 19}),
    ],
    "telegraf": [
        ("telegraf/pi/modbus", {"name": "modbus", "tags": {"host": "pi", "slave_id": "3"}, "fields": {"flow": 2.5, "uptime": 8}, "timestamp": NOW}, {"@/slave_id=3/flow": 2.5}),
        ("lines", 'pump,unit=a rpm=1450i,starts=7u,on=t,off=FALSE,note="12",p=-1.5e2 1780000000000000000', {"lines/pump/unit=a/rpm": 1450, "lines/pump/unit=a/starts": 7, "lines/pump/unit=a/on": 1, "lines/pump/unit=a/off": 0, "lines/pump/unit=a/p": -150}),
        ("lines", "# note\r\nm,b=2,a=1 x=1\r\nbroken\r\nm\\ 2 y\\=z=2", {"lines/m/a=1/b=2/x": 1, "lines/m 2/y=z": 2}),
        ("lines", "tank,site=a value=3.5", {"lines/tank/site=a/value": 3.5}),
    ],
    "senml": [
        ("s", [{"bn": "urn:a:", "n": "t", "u": "Cel", "v": 2, "t": 0}, {"n": "t", "v": 1, "t": -60}], {"s/urn:a:t": 2}),
        ("s", [{"bn": "urn:a:heat", "bt": NOW, "bu": "W"}, {"v": 5}, {"n": "2", "bs": 10, "s": 4}], {"s/urn:a:heat": 5, "s/urn:a:heat2/sum": 14}),
        ("s", [{"n": "door", "vb": False}, {"n": "tag", "vd": "1234"}], {"s/door": 0}),
        ("s", [{"bn": "urn:a", "bu": "%RH", "v": 20}, {"u": "lon", "v": 24}, {"u": "lat", "v": 60}], {"s/urn:a": 20}),
        ("s", [{"n": "urn:a", "u": unit, "t": NOW, "v": v} for v, unit in enumerate(["%RH", "lon", "lat", "Cel"])], {"s/urn:a/%RH": 0, "s/urn:a/Cel": 3}),
        ("s", [{"bt": NOW - 9e3}, {"n": "a", "v": 1}, {"n": "b", "u": "W", "v": 2}], {"s/a": 1, "s/b": 2}),
        ("s", [{"bt": NOW - 9e3}], {}),
        ("s", {"bn": "old/", "e": [{"n": "a", "v": 1}]}, {"s/old/a": 1}),
    ],
    "opc ua": [
        ("ua", UA | {"Messages": [{"DataSetWriterId": 1, "Payload": {"Speed": {"UaType": 11, "Value": 4.5}, "Lot": {"UaType": 12, "Value": "77"}, "Axes": {"UaType": 11, "Value": [1.5, 2.5]}, "Wear": {"Value": 3, "Status": {"Code": 0x40920000, "Symbol": "UncertainInitialValue"}}, "Count": {"Type": 8, "Body": "12"}}}]}, {"ua/plc/1/Speed": 4.5, "ua/plc/1/Axes/0": 1.5, "ua/plc/1/Axes/1": 2.5, "ua/plc/1/Count": 12}),
        ("ua", {"DataSetWriterId": 2, "SequenceNumber": 5, "MessageType": "ua-deltaframe", "Payload": {"Speed": 1.5}}, {"ua/2/Speed": 1.5}),
        ("ua", [{"DataSetWriterId": 2, "Payload": {"a": 1}}, {"DataSetWriterId": 3, "Status": 0x80000000, "Payload": {"a": 2}}], {"ua/2/a": 1}),
        ("ua", UA | {"Messages": [{"DataSetWriterId": 1, "SequenceNumber": 6, "MessageType": "ua-keepalive"}]}, {}),
        ("ua", {"MessageType": "ua-metadata", "PublisherId": "plc", "DataSetWriterId": 1, "MetaData": {"Fields": [{"Name": "a", "BuiltInType": 11}]}}, {}),
        ("ua", {"MessageType": "ua-status", "PublisherId": "plc", "IsCyclic": True, "Status": 2}, {}),
        ("ua", {"Speed": {"Value": 3.5, "SourceTimestamp": ISO, "SourcePicoseconds": 7}, "Load": {"Value": 0, "StatusCode": {"Symbol": "BadNotConnected"}}}, {"ua/Speed/Value": 3.5}),
        ("ua", {"DataSetWriterId": 1, "Payload": {"Name": "lot 4", "Value": 3, "Min": 1, "A": {"Status": 0x80000000}, "B": {"Value": 1, "StatusCode": "0x80000000"}}}, {"ua/1": 3, "ua/1/Min": 1}),
        ("ua", [{"NodeId": "ns=2;s=Oven", "Value": {"Value": 180.5, "SourceTimestamp": ISO}}], {"ua/ns=2;s=Oven/Value": 180.5}),
    ],
    "kepware": [
        ("gw", {"timestamp": NOW * 1000, "values": [{"id": "C.D.Run", "v": True, "q": True, "t": NOW * 1000}, {"id": "C.D._System._Error", "v": False, "q": True, "t": NOW * 1000}, {"id": "C.D.Level", "v": 2, "q": True, "t": NOW * 1000}, {"id": "C.D.Level", "v": 1, "q": True, "t": NOW * 1000 - 500}]}, {"gw/values/C.D.Run": 1, "gw/values/C.D.Level": 2}),
        ("gw/write", [{"id": "C.D.Run", "v": 1}], {}),
    ],
    "z-wave js ui": [
        ("zwave/pump/sensor_multilevel/endpoint_0/Power", {"time": NOW * 1000, "value": 7.5}, {"@": 7.5}),
        ("zwave/pump/meter/endpoint_0/value/66049", "75", {"@": 75}),
        ("zwave/pump/battery/endpoint_0/level", {"time": NOW * 1000, "value": 75}, {}),
        ("zwave/pump/configuration/endpoint_0/Report_threshold", {"time": NOW * 1000, "value": 5}, {}),
        *((f"zwave/{node}/49/0/Humidity", {"time": NOW * 1000, "value": 55}, {"@": 55}) for node in (7, 112, 128)),
        *((f"zwave/7/{path}", {"time": NOW * 1000, "value": 4}, {}) for path in ("112/0/3", "128/0/level", "99/0/userCode/1", "38/0/targetValue", "134/0/libraryType")),
        ("zwave/7/status", {"time": NOW * 1000, "value": True, "status": "Alive", "nodeId": 7}, {}),
        ("zwave/_EVENTS/ZWAVE_GATEWAY-pi/node/statistics_updated", {"data": [{"rtt": 40.5}]}, {}),
        ("zwave/8/49/0/Power", {"id": "8-49-0-Power", "nodeId": 8, "commandClass": 49, "endpoint": 0, "property": "Power", "readable": True, "value": 41.5}, {"@": 41.5}),
        ("zwave/8/49/0/Power", {"id": "8-49-0-Power", "nodeId": 8, "commandClass": 49, "endpoint": 0, "property": "Power", "readable": True}, {}),
    ],
    "opendtu": [
        *((f"solar/{path}", "4", {}) for path in ("dtu/heap/minfree", "ac/is_valid", "1141/device/hwpartnumber", "1141/device/bootloaderversion", "1141/radio/rx_success", "1141/status/reachable", "1141/1/name")),
        *((f"solar/{path}", "4", {"@": 4}) for path in ("1141/0/power", "1141/1/yieldday", "1141/status/producing")),
    ],
    "ems-esp": [
        ("ems-esp/heartbeat", {"rxreceived": 5, "ntp_status": "on"}, {}),
        ("ems-esp/boiler_data", {"curflowtemp": 51.5, "burngas": "on", "ubauptime": 99, "servicecode": "0A", "servicecodenumber": 203, "pumpmodmax": 80}, {"@/curflowtemp": 51.5, "@/burngas": 1}),
    ],
    "evcc": [
        *((f"evcc/{path}", "4", {}) for path in ("loadpoints", "site/pv", "site/forecast/solar/timeseries/7/val", "site/statistics/30d/avgPrice", "site/residualPower", "loadpoints/1/minCurrent", "loadpoints/1/planSoc")),
        *((f"evcc/{path}", "4", {"@": 4}) for path in ("site/pv/1/power", "site/battery/soc", "loadpoints/1/chargeCurrents/l2", "loadpoints/1/vehicleSoc")),
    ],
    "frigate": [
        ("frigate/events", {"type": "new", "after": {"id": "1779990000.1-abc", "score": 0.7}}, {}),
        ("frigate/stats", {"cameras": {"yard": {"pid": 4}}}, {}),
        ("frigate/yard/motion_threshold/state", "30", {}),
        ("frigate/yard/person", "2", {"@": 2}),
        ("homeassistant/sensor/frigate_yard_people/state", "2", {"@": 2}),
    ],
    "weewx": [
        ("weather/loop", {"dateTime": "1780000000.0", "usUnits": "1.0", "interval_minute": "5.0", "outTemp_F": "61.5", "rxCheckPercent": "99.0", "txBatteryStatus": "0.0", "sunrise": "1779960000.0"}, {"weather/outTemp_F": 61.5}),
        ("weather/outTemp_F", "61.5", {"@": 61.5}),
        ("weather/usUnits", "1.0", {}),
    ],
    "ruuvi": [
        (f"ruuvi/02:00:00:00:00:01/{TAG}", RUUVI | {"data": "0201061BFF990405" "FC7C" "4E20" "FFFF" "0000FE0C8000" "AF5603004D020000000002"}, {f"ruuvi/{TAG}/{k}": v for k, v in {"temperature": -4.5, "humidity": 50, "accelX": 0, "accelY": -0.5}.items()}),
        (f"ruuvi/02:00:00:00:00:09/{TAG}", RUUVI | {"data": "0201", "id": TAG, "dataFormat": 5, "temperature": 4.5, "voltage": 2.9, "measurementSequenceNumber": 77}, {f"ruuvi/{TAG}/temperature": 4.5}),
        (f"ruuvi/{TAG}", RUUVI | {"data": "020106"}, {}),
    ],
    "thingsboard": [
        ("v1/gateway/telemetry", {"A": [{"ts": NOW * 1000, "values": {"x": 1}}], "B": [{"x": 2}, {"y": 3}]}, {"@/A/x": 1, "@/B/x": 2, "@/B/y": 3}),
        ("v1/devices/me/telemetry", {"ts": NOW * 1000, "values": {"x": 1}}, {"@/x": 1}),
        ("v1/devices/me/attributes", {"period": 5}, {}),
    ],
    "node-red, domoticz and meshtastic": [
        ("flows", {"_msgid": "1234567890123456", "topic": "boiler", "payload": "ON", "qos": 0, "retain": False}, {"@/boiler": 1}),
        ("domoticz/out", {"Battery": 255, "RSSI": 12, "dtype": "Temp", "hwid": "3", "id": "82001", "idx": 28, "name": "Loft", "nvalue": 0, "svalue1": "4.5", "unit": 1}, {"@/28/Loft/nvalue": 0, "@/28/Loft/svalue1": 4.5}),
        ("msh/2/json/a/!0200000b", {"from": 11, "to": 12, "id": 99123123, "sender": "!0200000b", "payload": {"temperature": 4, "air_util_tx": 1}}, {"msh/2/json/a/11/temperature": 4}),
    ],
    "meshtastic": [
        ("msh/2/json/a/!0200000b", MESH | {"type": "", "hop_start": 3, "hops_away": 1}, {}),
        ("msh/2/json/a/!0200000b", MESH | {"type": "text", "payload": 42}, {}),
        ("msh/2/json/a/!0200000b", MESH | {"payload": {"voltage": 4.1, "battery_level": 90, "uptime_seconds": 5}}, {}),
        ("msh/2/json/a/!0200000b", MESH | {"payload": {"voltage": 12.6, "current": 2}}, {"msh/2/json/a/11/voltage": 12.6, "msh/2/json/a/11/current": 2}),
        ("msh/2/json/a/!0200000b", MESH | {"payload": {"route": [4, 5], "route_back": [5], "snr_towards": [6.5, 2]}}, {}),
        ("msh/2/json/a/!0200000b", MESH | {"payload": {"node_id": 11, "node_broadcast_interval_secs": 900, "neighbors": [{"node_id": 4, "snr": 3}]}}, {}),
        ("msh/2/json/a/!0200000b", MESH | {"payload": {"latitude_i": 101250000, "longitude_i": 203750000, "altitude": 4, "PDOP": 140, "sats_in_view": 7}}, {}),
    ],
    "joined values": [
        ("t", "47.5;-;on;ok", {"t/0": 47.5, "t/2": 1}),
        ("t", "1,5|2,5|", {"t/0": 1.5, "t/1": 2.5}),
        ("t", "21.5,48,1013.2", {"t/0": 21.5, "t/1": 48, "t/2": 1013.2}),
        ("t", "temp=21.5&hum=40&pin=1234", {"t/temp": 21.5, "t/hum": 40}),
        ("t", "T:21.5, H:40", {"t/T": 21.5, "t/H": 40}),
        ("t", f"{NOW}:51.3\0", {"t": 51.3}),
        ("t", f"{NOW}:4:nan:6", {"t/0": 4, "t/2": 6}),
        ("t", {"svalue": "21.5;40", "note": "step 3; then 4", "clock": "12:30:15"}, {"t/svalue/0": 21.5, "t/svalue/1": 40}),
    ],
    "quality and error codes": [
        ("t", [{"id": k, "qc": k, "qx": 7, "val": 5} for k in range(4)], {"t/2": 5, "t/3": 5}),
        ("t", {"flow": 2, "quality": 192, "flow_quality_code": 3, "errors": {"head": 3002}}, {"t/flow": 2}),
        ("t", {"s": 1, "t": 0, "q": 0, "c": 1, "ai1": 2.5, "ai_st1": 1}, {"t/ai1": 2.5}),
        ("t", {"source": {"pgn": 130312, "src": "42", "voltage": 12.5}}, {"t/source/voltage": 12.5}),
    ],
    "secrets and whereabouts": [
        *(("t", {key: 4711, "x": 1}, {"t/x": 1}) for key in ("pin", "PIN", "password", "wifiPassword", "user_pin", "access_token", "apiKey", "pinCode", "otp", "secret_key", "alarm_pin", "card_number")),
        *(("t", {key: 10.125, "x": 1}, {"t/x": 1}) for key in ("lat", "lng", "lon", "Latitude", "gps_lat", "gpsLongitude")),
        ("t", {"location": [10.125, 20.375], "gps": "10.1,20.3,64", "geometry": {"coordinates": [1.5, 2.5]}}, {}),
        ("t", [{"name": "password", "value": "4711"}], {}),
        ("owntracks/a/phone", {"_type": "location", "lat": 10.125, "lon": 20.375, "alt": 64, "vel": 3}, {}),
        ("homeassistant/device_tracker/phone/state", "home", {}),
        ("t", {"pin4": 1, "door_pin_state": 1, "write_lat": 2, "altitude": 3, "pass": 9}, {"t/pin4": 1, "t/door_pin_state": 1, "t/write_lat": 2, "t/altitude": 3, "t/pass": 9}),
    ],
    "whose values": [
        ("t", {"node": "plc", "group": "oven", "values": {"x": 1}, "metas": {"x": {"q": 3}}}, {"t/plc/oven/values/x": 1}),
        ("t/plc/oven", {"node": "plc", "group": "oven", "values": {"x": 1}}, {"t/plc/oven/values/x": 1}),
        ("t", {"node": "plc", "group": "oven", "tags": [{"name": "x", "value": 1}, {"name": "y", "error": 3002}]}, {"t/plc/oven/tags/x": 1}),
        *(("t", {key: "a7", "x": 1}, {"t/a7/x": 1}) for key in ("turbine_id", "chipId", "imei", "uid", "address", "gateway")),
        ("t", {"entity_id": "sensor.a", "state": "4"}, {"t/sensor.a/state": 4}),
        ("t", {"gateway": "g", "device": "a", "x": 1}, {"t/a/x": 1}),
        ("t", {"address": "192.0.2.7", "batch_id": "b9", "x": 1}, {"t/x": 1}),
        ("t", {"type": "humidity", "data": 50}, {"t/humidity/data": 50}),
        ("t", {"type": "report", "data": {"x": 1}}, {"t/data/x": 1}),
        ("t", {"sensor": 2, "value": 40}, {"t/2": 40}),
        ("t", {"sensor": 512, "value": 2.5}, {"t/sensor": 512, "t/value": 2.5}),
    ],
    "a message's own id": [
        *(("t", {"id": own, "x": 1}, {"t/x": 1}) for own in (1780000000123, "pump-1779999990", "1780000000.47-k3", "6a18a500" + "9b" * 8, "01KSR4A200" + "7Z" * 8, "msg-17")),
        *(("t", {"id": device, "x": 1}, {f"t/{device}/x": 1}) for device in (1700000000, "65f1c2aa" + "9b" * 8, "pump-17")),
        ("t", {"ID": "5d1c0b7e-3a42-4f06-9b11-c2a7e8d90f35", "x": 1}, {"t/x": 1}),
        ("t", {"id": "123", "params": {"x": 4}}, {"t/params/x": 4}),
    ],
    "no measurements": [
        ("t", {"a": -9999, "temp": -999, "temp2": -3276.8, "temp3": 6553.5, "humidity": 255}, {}),
        ("t", {"power": -999, "kiln_temp": 999, "level": 255, "humidity_fan": 255}, {"t/power": -999, "t/kiln_temp": 999, "t/level": 255, "t/humidity_fan": 255}),
        ("shellies/s1/ext_temperature/0", "999", {}),
        ("shellies/s25/roller/0/pos", "-1", {}),
        ("t", {"year": 2026, "month": 5, "day": 28, "hour": 20, "minute": 26, "x": 1}, {"t/x": 1}),
        ("t", {"year": 900, "month": 70, "day": 3}, {"t/year": 900, "t/month": 70, "t/day": 3}),
        ("t", {"boot": NOW - 9e4, "planStart": NOW + 9e3, "start": 4, "crc": 7}, {"t/start": 4}),
        ("ha/weather/home/forecast", [{"datetime": "2026-05-29T10:00:00Z", "temperature": 4}], {}),
        ("ha/sensor/price/tomorrow", [0.2, 0.3], {}),
        ("garage/status", {"cloud": {"connected": True}, "mqtt": {"connected": True}, "sys": {"ram_free": 3}, "switch:0": {"id": 0, "apower": 4}}, {"@/switch:0/apower": 4}),
        ("garage/status/input:2", {"id": 2, "counts": {"total": 5, "xby_minute": [1, 2, 3]}}, {"@/counts/total": 5}),
        ("garage/status/bthomedevice:200", {"id": 200, "battery": 90, "paired": True}, {}),
        (f"application/4/device/{EUI}/event/integration", {"deviceInfo": {"deviceName": "silo"}, "object": {"ports": {"wifi_port": 197}}}, {}),
    ],
    "general": [
        ("t", {"a": {"b": [1, {"c": 2}, [3]]}}, {"t/a/b/0": 1, "t/a/b/1/c": 2, "t/a/b/2/0": 3}),
        ("t", {"value": 3, "unit": "C"}, {"t/value": 3}),
        ("t", {"v": 230, "i": 2, "t": 31.5, "q": 40, "node": 4}, {"t/4/v": 230, "t/4/i": 2, "t/4/t": 31.5, "t/4/q": 40}),
        ("t", {"device": "a", "type": "humidity", "value": 40}, {"t/a/humidity": 40}),
        ("t", {"device": {"id": "a", "fw": 2}, "data": {"x": 1}}, {"t/a/data/x": 1}),
        ("t", {"id": 881, "device_id": "a", "x": 1}, {"t/a/x": 1}),
        ("t", {"id": "5d1c0b7e-3a42-4f06-9b11-c2a7e8d90f35", "x": 1}, {"t/x": 1}),
        ("t/pump7", {"device_id": "pump7", "x": 1}, {"t/pump7/x": 1}),
        ("t", {"sensor": 512, "phase": 31.5, "room": "21.5"}, {"t/sensor": 512, "t/phase": 31.5, "t/room": 21.5}),
        ("t", [{"phase": "L2", "volts": 2}, {"phase": "L1", "volts": 1}], {"t/L1/volts": 1, "t/L2/volts": 2}),
        ("t", [{"t": 20, "h": 1}, {"t": 21, "h": 2}], {"t/0/t": 20, "t/0/h": 1, "t/1/t": 21, "t/1/h": 2}),
        ("t", [{"ts": NOW, "values": {"x": 2}}, {"ts": NOW - 5, "values": {"x": 1}}], {"t/values/x": 2}),
        ("t", [{"name": "x", "value": 1}, {"name": "x", "value": 2}], {"t/x": 1, "t/1/x": 2}),
        ("t", {"a/b": 1, "a": {"b": 2}, "m3/h": 3}, {"t/a%2Fb": 1, "t/a/b": 2, "t/m3/h": 3}),
        ("t", {"flow": {"value": 0, "quality": "BAD"}, "head": {"value": 2, "quality": 192}, "lift": {"value": 0, "quality": 24}}, {"t/head/value": 2}),
        ("t", {"flow": 0, "quality": "bad"}, {}),
        ("t", {"pm25": 90, "quality": "bad"}, {"t/pm25": 90}),
        ("t", {"val": 4, "ack": True, "q": 0, "ts": NOW * 1000}, {"t/val": 4}),
        ("t", {"started": NOW - 3, "last_service_time": 1700000000, "cycle_time": 41.5, "wh": 1700000000}, {"t/cycle_time": 41.5, "t/wh": 1700000000}),
        ("t", {"error_code": 7, "errorCode": 8, "tracking_error": 0.5, "x": 3.4028235e38}, {"t/tracking_error": 0.5}),
        ("t", '"{\\"x\\": 1}"', {"t/x": 1}),
        ("t", "{'x': 1.5, 'y': None, 'z': True}", {"t/x": 1.5, "t/z": 1}),
        ("t", '{"x": ovf, "y": 007, "z": "nan, 1"}', {"t/y": 7}),
        ("t", b'{"x": 1, "unit": "\xb0C"}', {"t/x": 1}),
        ("t", list(range(500)), {}),
        ("t", {"x": [[NOW, 2], [NOW - 1, 1]]}, {"t/x": 2}),
        ("t", {"sensor": {"id": "a"}, "x": 1, "FWVersion": 3, "conversion": 0.5}, {"t/a/x": 1, "t/a/conversion": 0.5}),
        ("t", {"pump": "idle", "flow": 0}, {"t/flow": 0}),
        ("t", {"state": {"reported": {"x": 1}, "desired": {"x": 2}}}, {"t/state/reported/x": 1}),
        ("t", [{"id": "a", "v": 1, "q": "false"}], {}),
        ("t", [{"t": "20"}, {"t": "21"}], {"t/0/t": 20, "t/1/t": 21}),
        ("t", "HIGH", {"t": 1}),
        ("edgewatch/other/status", {"samples": 5}, {}),
        ("site2/edgewatch/pi/status", {"samples": 5}, {}),
    ],
}
# fmt: on


def encode(payload):
    if isinstance(payload, bytes):
        return payload
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


@pytest.mark.parametrize(
    ("topic", "payload", "expected"),
    [
        pytest.param(*sample, id=f"{family} {k}")
        for family, samples in SAMPLES.items()
        for k, sample in enumerate(samples)
    ],
)
def test_sample(topic, payload, expected):
    reader, message = PayloadReader(), Message(NOW, topic, encode(payload))
    for _ in ("judged", "cached"):
        found = {reading.name: reading.value for reading in reader.read(message)}
        assert found == {name.replace("@", topic): value for name, value in expected.items()}


def test_samples_are_read_alike_in_any_company():
    messages = [Message(NOW, t, encode(p)) for samples in SAMPLES.values() for t, p, _ in samples]
    shared = PayloadReader()
    for message in [*reversed(messages), *messages]:
        assert shared.read(message) == PayloadReader().read(message)
