"""With acks=0, the same payments are lost as on real Kafka."""

import workloads

workloads.check("unacked", lambda _, ours, real: workloads.expect_same(ours, real))
