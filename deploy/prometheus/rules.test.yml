# promtool test rules rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a change fires at once, and ends when it is acknowledged
    interval: 1m
    input_series:
      - series: edgewatch_incident_acknowledged{instance="north", type="change", sensor="pump/flow"}
        values: _ _ 0 0 1
    alert_rule_test:
      - {eval_time: 1m, alertname: EdgewatchChange}
      - {eval_time: 2m, alertname: EdgewatchSilence}
      - eval_time: 2m
        alertname: EdgewatchChange
        exp_alerts:
          - exp_labels: {instance: north, type: change, sensor: pump/flow, severity: warning}
            exp_annotations:
              summary: pump/flow on north no longer behaves as it was learned
              description: The agent's page shows what changed. If it is the new normal, run edgewatch accept.
      - {eval_time: 4m, alertname: EdgewatchChange}

  - name: a silence fires at once, and ends with its incident
    interval: 1m
    input_series:
      - series: edgewatch_incident_acknowledged{instance="north", type="silence", sensor="tank/level"}
        values: 0 0 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: EdgewatchChange}
      - eval_time: 0m
        alertname: EdgewatchSilence
        exp_alerts:
          - exp_labels: {instance: north, type: silence, sensor: tank/level, severity: warning}
            exp_annotations:
              summary: Readings have stopped on north, among them tank/level
              description: Check the device and its link. If it is gone for good, run edgewatch forget.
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
