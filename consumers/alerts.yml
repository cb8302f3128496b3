groups:
  - name: streamcredal
    rules:
      - alert: FeatureFeedFailing
        expr: streamcredal_alert_active{kind=~"missing|unseen"} == 1
        annotations:
          summary: "{{ $labels.feature }} is {{ $labels.kind }} far more often than it was, or has never arrived"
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
      - alert: ClassMissed
        expr: streamcredal_alert_active{kind="class_coverage"} == 1
        annotations:
          summary: "Answers miss the class {{ $labels.class }} far more often than they did"
      - alert: ServiceStalled
        expr: streamcredal_silence_seconds > 120 and streamcredal_lag_records > 0
        for: 1m
        annotations:
          summary: Records are arriving but not being answered
      - alert: NoWorker
        expr: streamcredal_workers == 0
        for: 2m
        annotations:
          summary: No worker is running; read the end of its log, and start it again
      - alert: WorkerStuck
        expr: streamcredal_stuck_partitions > 0 and streamcredal_workers > 0
        for: 1m
        annotations:
          summary: A worker is in the group, but is not reading its messages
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
          summary: "{{ $labels.job }} at {{ $labels.instance }} is down or is not getting on with its work"
      # A worker that has left discovery has no series to be 0. Workers are counted, as one that
      # is replaced may come back at another address. After scaling down, this lasts up to an hour.
      - alert: ServiceDown
        expr: >-
          absent(up{job="streamcredal-worker"})
          or count by (job) (up{job="streamcredal-worker"})
          < quantile_over_time(0.9, count by (job) (up{job="streamcredal-worker"})[1h:1m])
        for: 2m
        labels:
          cause: vanished
        annotations:
          summary: "{{ $labels.job }} has no workers, or fewer than it had in the last hour"
