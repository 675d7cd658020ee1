# The agent has weighed the evidence before it opens an incident, so those two rules do not wait.
groups:
  - name: edgewatch
    rules:
      - alert: EdgewatchChange
        expr: edgewatch_incident_acknowledged{type="change"} == 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.sensor }} on {{ $labels.instance }} no longer behaves as it was learned"
          description: The agent's page shows what changed. If it is the new normal, run edgewatch accept.

      - alert: EdgewatchSilence
        expr: edgewatch_incident_acknowledged{type="silence"} == 0
        labels:
          severity: warning
        annotations:
          summary: "Readings have stopped on {{ $labels.instance }}, among them {{ $labels.sensor }}"
          description: Check the device and its link. If it is gone for good, run edgewatch forget.

      - alert: EdgewatchDown
        expr: up{job="edgewatch"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The agent on {{ $labels.instance }} does not answer"
          description: Nothing may be watching this site. See systemctl status edgewatch there.

      - alert: EdgewatchBrokerAway
        expr: edgewatch_broker_connected == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The agent on {{ $labels.instance }} cannot reach its broker"
          description: It receives no readings and holds back its events. Its log gives the cause.

      # Slow sensors take weeks to learn, so the test is for no progress, not for a long time.
      - alert: EdgewatchLearningStuck
        expr: edgewatch_learning_progress_ratio < 1 and changes(edgewatch_learning_progress_ratio[6h]) == 0
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: "Learning on {{ $labels.instance }} has made no progress for hours"
          description: No change can be reported until it ends. Run edgewatch scan to see what arrives.

      - alert: EdgewatchCannotSave
        expr: edgewatch_save_failing == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} cannot save its state"
          description: A restart would lose what it has learned since the last save. Check the disk.
