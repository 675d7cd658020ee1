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
          description: >-
            {{ $own := printf "{instance=%q, sensor=%q}" $labels.instance $labels.sensor -}}
            {{ with query (print "edgewatch_sensor_value" $own) }}It reads {{ first . | value | printf "%.5g" }}
            {{- range query (print "edgewatch_sensor_info" $own) }}{{ with .Labels.unit }} {{ . }}{{ end }}{{ end }}
            {{- with query (print "edgewatch_sensor_expected_value" $own) }}
            where {{ first . | value | printf "%.5g" }} is expected{{ end }}. {{ end -}}
            The agent's page shows what changed. If it is the new normal, run edgewatch accept with the incident's id.

      - alert: EdgewatchSilence
        expr: edgewatch_incident_acknowledged{type="silence"} == 0
        labels:
          severity: warning
        annotations:
          summary: "Readings have stopped on {{ $labels.instance }}, among them {{ $labels.sensor }}"
          description: >-
            {{ with query (printf "edgewatch_sensor_age_seconds{instance=%q, sensor=%q}" $labels.instance $labels.sensor) -}}
            Its last reading is {{ first . | value | humanizeDuration }} old. {{ end -}}
            Check the device and its link. If it is gone for good, run edgewatch forget.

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

      - alert: EdgewatchFailing
        expr: edgewatch_verdict_reason{level="failure", reason!="broker"} or edgewatch_verdict_reason{reason="notify"}
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "The agent on {{ $labels.instance }} may miss faults or fail to report them ({{ $labels.reason }})"
          description: Run edgewatch status there for the cause.

      - alert: EdgewatchLongPause
        expr: edgewatch_phase{phase="paused"} == 1
        for: 12h
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.instance }} has been paused for over 12 hours"
          description: It raises no alert meanwhile. To end the pause, run edgewatch resume.

      # Learning, a pause and a lost broker have rules of their own.
      - alert: EdgewatchNothingWatched
        expr: >-
          edgewatch_sensors_watched == 0
          unless on (instance) edgewatch_verdict_reason{reason=~"learning|paused|broker"}
        for: 30m
        labels:
          severity: critical
        annotations:
          summary: "The agent on {{ $labels.instance }} watches no sensor"
          description: They are all silent, muted or left out. Run edgewatch status there.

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
