# Alert rules for `eos watch`, scraped under the job name `eos`. docs/watch.md describes the metrics.
groups:
  - name: eos
    rules:
      # increase() misses the first value of a new series, so the second half looks for one.
      - alert: KafkaDuplicateRecords
        expr: >-
          increase(eos_duplicate_records_total[15m]) > 0
          or (eos_duplicate_records_total > 0 unless last_over_time(eos_duplicate_records_total[1h] offset 15m))
        labels: {severity: critical}
        annotations:
          summary: "Records were written twice to {{ $labels.topic }} ({{ $labels.cause }})"

      - alert: KafkaHangingTransaction
        expr: eos_hanging_transactions > 0
        labels: {severity: critical}
        annotations:
          summary: "A transaction hangs in {{ $labels.topic }}-{{ $labels.partition }} and blocks its readers"

      # Brokers allow a transaction 15 minutes by default.
      - alert: KafkaLongTransaction
        expr: eos_open_transaction_age_seconds > 900 unless eos_hanging_transactions > 0
        labels: {severity: warning}
        annotations:
          summary: "A transaction has been open in {{ $labels.topic }}-{{ $labels.partition }} for over 15 minutes"

      - alert: KafkaGroupRewound
        expr: >-
          increase(eos_group_rewinds_total[15m]) > 0
          or (eos_group_rewinds_total > 0 unless last_over_time(eos_group_rewinds_total[1h] offset 15m))
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} went back in {{ $labels.topic }} and reads records again"

      - alert: KafkaDeliveryFinding
        expr: >-
          eos_findings{severity=~"warning|error", id!~"duplicate-records|hanging-transaction|open-transaction|group-rewound"} > 0
        labels: {severity: warning}
        annotations:
          summary: "eos found {{ $labels.id }}; its log has the details"

      # The wait lets a new process read its first window.
      - alert: EosNotWatching
        expr: time() - eos_last_success_timestamp_seconds > 300 or up{job="eos"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "eos cannot read the cluster, so its other alerts are blind"
