groups:
  - name: streamcredal
    rules:
      - alert: FeatureFeedFailing
        expr: streamcredal_alert_active{kind=~"missing|unseen"} == 1
        annotations:
          summary: "{{ $labels.feature }} is {{ $labels.kind }} far more often than it was"
      - alert: FeatureOutOfRange
        expr: streamcredal_alert_active{kind="out_of_range"} == 1
        annotations:
          summary: "{{ $labels.feature }} is far outside the range learnt and counts as missing; check its unit"
      - alert: FeatureSetAside
        expr: streamcredal_alert_active{kind="drifted"} == 1
        annotations:
          summary: "{{ $labels.feature }} is set aside, as recent labels keep contradicting it; check whether the test has changed"
      - alert: AnswersShifted
        expr: streamcredal_alert_active{kind=~"set_size|coverage"} == 1
        annotations:
          summary: "{{ $labels.kind }} has moved; the monitor's page shows why"
      - alert: ServiceStalled
        expr: streamcredal_silence_seconds > 120 and streamcredal_lag_records > 0
        for: 1m
        annotations:
          summary: Records are arriving but not being answered
      - alert: DeadLetters
        expr: streamcredal_dead_letters_total unless streamcredal_dead_letters_total == streamcredal_dead_letters_total offset 15m
        annotations:
          summary: "Messages were refused as {{ $labels.reason }}"
      - alert: RecordsExpired
        expr: increase(streamcredal_expired_total[1h]) > 0
        annotations:
          summary: Records expired before their label came
      - alert: ServiceDown
        expr: up{job=~"streamcredal-.*"} == 0 or streamcredal_worker_healthy == 0 or streamcredal_feed_up == 0
        for: 2m
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} is down or cannot reach Kafka"
