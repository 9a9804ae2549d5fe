# promtool test rules prometheus/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a new series fires, ends, and fires again when it grows
    interval: 1m
    input_series:
      - {series: 'eos_duplicate_records_total{topic="pay", cause="retry"}', values: _x10 3x29 5x30}
      - {series: 'eos_group_rewinds_total{group="billing", topic="pay"}', values: _x10 1x29 2x30}
    promql_expr_test:
      - {eval_time: 9m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: []}
      - eval_time: 10m
        expr: *firing
        exp_samples: &both
          - {labels: '{alertname="KafkaDuplicateRecords"}', value: 1}
          - {labels: '{alertname="KafkaGroupRewound"}', value: 1}
      - {eval_time: 30m, expr: *firing, exp_samples: []}
      - {eval_time: 40m, expr: *firing, exp_samples: *both}
      - {eval_time: 60m, expr: *firing, exp_samples: []}

  - name: a hanging transaction raises one alert, and a long one another
    interval: 1m
    input_series:
      - {series: 'eos_hanging_transactions{topic="pay", partition="0"}', values: 1x20}
      - {series: 'eos_open_transaction_age_seconds{topic="pay", partition="0"}', values: 0+60x20}
      - {series: 'eos_open_transaction_age_seconds{topic="pay", partition="1"}', values: 0+60x20}
      - {series: 'eos_findings{id="hanging-transaction", severity="error"}', values: 1x20}
    promql_expr_test:
      - eval_time: 15m
        expr: *firing
        exp_samples: [{labels: '{alertname="KafkaHangingTransaction"}', value: 1}]
    alert_rule_test:
      - eval_time: 16m
        alertname: KafkaLongTransaction
        exp_alerts:
          - exp_labels: {severity: warning, topic: pay, partition: "1"}
            exp_annotations: {summary: A transaction has been open in pay-1 for over 15 minutes}

  - name: other findings fire, unless they are notes or allowed
    interval: 1m
    input_series:
      - {series: 'eos_findings{id="commit-below-log-start", severity="error"}', values: 1x5}
      - {series: 'eos_findings{id="pending-offset-commit", severity="note"}', values: 1x5}
      - {series: 'eos_findings{id="commit-beyond-log-end", severity="allowed"}', values: 1x5}
    promql_expr_test:
      - eval_time: 1m
        expr: *firing
        exp_samples: [{labels: '{alertname="KafkaDeliveryFinding"}', value: 1}]

  - name: a short outage is quiet, and a long one or a dead process is not
    interval: 1m
    input_series:
      - {series: 'eos_last_success_timestamp_seconds{instance="a"}', values: 0 60 60 60 240+60x6 600x20}
      - {series: 'up{job="eos", instance="b"}', values: 1x14 0x15}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - eval_time: 21m
        expr: *firing
        exp_samples: [{labels: '{alertname="EosNotWatching"}', value: 2}]
