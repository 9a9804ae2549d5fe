"""An offset commit in an open transaction keeps its group from starting, as on real Kafka."""

import workloads

workloads.check("pending-offsets", lambda _, ours, real: workloads.expect_same(ours, real))
