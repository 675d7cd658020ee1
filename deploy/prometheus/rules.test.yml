# promtool test rules rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a change fires at once, and ends when it is acknowledged
    interval: 1m
    input_series:
      - series: edgewatch_incident_acknowledged{instance="north", type="change", sensor="pump/flow"}
        values: _ _ 0 0 1
      - {series: 'edgewatch_sensor_value{instance="north", sensor="pump/flow"}', values: 41.5x4}
      - {series: 'edgewatch_sensor_value{instance="south", sensor="pump/flow"}', values: 7x4}
      - {series: 'edgewatch_sensor_expected_value{instance="north", sensor="pump/flow"}', values: 52.8123x4}
      - {series: 'edgewatch_sensor_info{instance="north", sensor="pump/flow", unit="m³/h"}', values: 1x4}
    alert_rule_test:
      - {eval_time: 1m, alertname: EdgewatchChange}
      - {eval_time: 2m, alertname: EdgewatchSilence}
      - eval_time: 2m
        alertname: EdgewatchChange
        exp_alerts:
          - exp_labels: {instance: north, type: change, sensor: pump/flow, severity: warning}
            exp_annotations:
              summary: pump/flow on north no longer behaves as it was learned
              description: >-
                It reads 41.5 m³/h where 52.812 is expected. The agent's page shows what changed.
                If it is the new normal, run edgewatch accept with the incident's id.
      - {eval_time: 4m, alertname: EdgewatchChange}

  - name: a silence fires at once, and ends with its incident
    interval: 1m
    input_series:
      - series: edgewatch_incident_acknowledged{instance="north", type="silence", sensor="tank/level"}
        values: 0 0 stale
      - {series: 'edgewatch_sensor_age_seconds{instance="north", sensor="tank/level"}', values: 330x2}
    alert_rule_test:
      - {eval_time: 0m, alertname: EdgewatchChange}
      - eval_time: 0m
        alertname: EdgewatchSilence
        exp_alerts:
          - exp_labels: {instance: north, type: silence, sensor: tank/level, severity: warning}
            exp_annotations:
              summary: Readings have stopped on north, among them tank/level
              description: >-
                Its last reading is 5m 30s old.
                Check the device and its link. If it is gone for good, run edgewatch forget.
      - {eval_time: 2m, alertname: EdgewatchSilence}

  - name: an outage fires, and a restart or another job does not
    interval: 1m
    input_series:
      - {series: 'up{job="edgewatch", instance="north"}', values: 1 0x9}
      - {series: 'up{job="edgewatch", instance="south"}', values: 1 1 1 1 1 0 0 1}
      - {series: 'up{job="node", instance="north"}', values: 0x9}
      - {series: 'edgewatch_broker_connected{instance="east"}', values: 1 0x9}
      - {series: 'edgewatch_broker_connected{instance="west"}', values: 1 1 1 1 1 0 0 1}
    alert_rule_test:
      - eval_time: 6m
        alertname: EdgewatchDown
        exp_alerts:
          - exp_labels: {job: edgewatch, instance: north, severity: critical}
            exp_annotations:
              summary: The agent on north does not answer
              description: Nothing may be watching this site. See systemctl status edgewatch there.
      - eval_time: 6m
        alertname: EdgewatchBrokerAway
        exp_alerts:
          - exp_labels: {instance: east, severity: critical}
            exp_annotations:
              summary: The agent on east cannot reach its broker
              description: It receives no readings and holds back its events. Its log gives the cause.

  - name: learning that stands still fires, and slow or finished learning does not
    interval: 5m
    input_series:
      - {series: 'edgewatch_learning_progress_ratio{instance="stuck"}', values: 0 0.3x160}
      - {series: 'edgewatch_learning_progress_ratio{instance="slow"}', values: 0+0.0001x160}
      - {series: 'edgewatch_learning_progress_ratio{instance="done"}', values: 1x160}
    alert_rule_test:
      - {eval_time: 5h, alertname: EdgewatchLearningStuck}
      - eval_time: 13h
        alertname: EdgewatchLearningStuck
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations:
              summary: Learning on stuck has made no progress for hours
              description: No change can be reported until it ends. Run edgewatch scan to see what arrives.

  - name: saves that keep failing fire, and a passing failure does not
    interval: 1m
    input_series:
      - {series: 'edgewatch_save_failing{instance="north"}', values: 0 1x15}
      - {series: 'edgewatch_save_failing{instance="south"}', values: 0x9 1 1 0}
    alert_rule_test:
      - eval_time: 11m
        alertname: EdgewatchCannotSave
        exp_alerts:
          - exp_labels: {instance: north, severity: warning}
            exp_annotations:
              summary: The agent on north cannot save its state
              description: A restart would lose what it has learned since the last save. Check the disk.

  - name: a name with quotes stays text, and an unknown value is left out
    interval: 1m
    input_series:
      - {series: 'edgewatch_incident_acknowledged{instance="north", type="change", sensor="a\"}\\b"}', values: 0 0}
      - {series: 'edgewatch_sensor_value{instance="north", sensor="a\"}\\b"}', values: 3 3}
    alert_rule_test:
      - eval_time: 1m
        alertname: EdgewatchChange
        exp_alerts:
          - exp_labels: {instance: north, type: change, sensor: 'a"}\b', severity: warning}
            exp_annotations:
              summary: 'a"}\b on north no longer behaves as it was learned'
              description: >-
                It reads 3. The agent's page shows what changed.
                If it is the new normal, run edgewatch accept with the incident's id.

  - name: a long pause, nothing watched and a failure each fire their own rule
    interval: 1m
    input_series:
      - {series: 'edgewatch_phase{instance="paused", phase="paused"}', values: 1x730}
      - {series: 'edgewatch_verdict_reason{instance="paused", reason="paused", level="warning"}', values: 1x730}
      - {series: 'edgewatch_verdict_reason{instance="new", reason="learning", level="learning"}', values: 1x60}
      - {series: 'edgewatch_verdict_reason{instance="north", reason="notify", level="warning"}', values: 1x60}
      - {series: 'edgewatch_verdict_reason{instance="east", reason="broker", level="failure"}', values: 1x60}
      - {series: 'edgewatch_sensors_watched{instance="paused"}', values: 0x60}
      - {series: 'edgewatch_sensors_watched{instance="new"}', values: 0x60}
      - {series: 'edgewatch_sensors_watched{instance="muted"}', values: 0x60}
      - {series: 'edgewatch_sensors_watched{instance="north"}', values: 12x60}
    alert_rule_test:
      - {eval_time: 11h, alertname: EdgewatchLongPause}
      - eval_time: 12h5m
        alertname: EdgewatchLongPause
        exp_alerts:
          - exp_labels: {instance: paused, phase: paused, severity: warning}
            exp_annotations:
              summary: The agent on paused has been paused for over 12 hours
              description: It raises no alert meanwhile. To end the pause, run edgewatch resume.
      - eval_time: 31m
        alertname: EdgewatchNothingWatched
        exp_alerts:
          - exp_labels: {instance: muted, severity: critical}
            exp_annotations:
              summary: The agent on muted watches no sensor
              description: They are all silent, muted or left out. Run edgewatch status there.
      - eval_time: 11m
        alertname: EdgewatchFailing
        exp_alerts:
          - exp_labels: {instance: north, reason: notify, level: warning, severity: critical}
            exp_annotations:
              summary: The agent on north may miss faults or fail to report them (notify)
              description: Run edgewatch status there for the cause.
