"""Behind the delay fault, the Java producer leaves three copies, or one if it is idempotent. Both report failure."""

import json

import lab
from workloads import Result

real = json.loads((lab.ROOT / "testdata/kafka/4.3.1/retry/truth.json").read_text())["workload"]["producer_saw"]

# Any delay above the client's 300 ms will do; this one stays above it on a stalled machine.
with lab.Broker("--fault", "delay=20000,count=all") as broker:
    for topic, setting in (("plain", "enable.idempotence=false"), ("idempotent", "enable.idempotence=true")):
        lab.expect(f"what the {topic} producer saw", broker.java("DelayedAnswer", topic, setting), real[topic])
    lab.wait_until("six faults", lambda: broker.said().count("delay=20000 hit") == 6)
    cluster = Result({}, broker.java("Oracle"))

lab.expect("copies", (cluster.visible("plain"), cluster.visible("idempotent")), ([3], [1]))
assert "deduplicated 2 retries" in broker.said().lower()
lab.check_files(broker.directory)
