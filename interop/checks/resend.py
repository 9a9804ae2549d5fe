"""The workload Resend leaves the same offsets, producers and transactions as on real Kafka."""

import workloads

workloads.check("resend", lambda _, ours, real: workloads.expect_same(ours, real))
