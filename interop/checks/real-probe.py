"""eos broker responds as real Kafka does, request by request: KIP-848 groups, timestamps, epochs and admin reads."""

import difflib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lab
import real_kafka

SESSION = "group.consumer.session.timeout.ms=6000"
# Kafka then keeps every record, and assigns within the heartbeat that calls for it, as eos broker does.
KAFKA_ONLY = [
    "log.retention.ms=-1",
    "group.consumer.assignment.interval.ms=0",
    "group.consumer.assignor.offload.enable=false",
    "group.consumer.heartbeat.interval.ms=500",
    "group.consumer.min.heartbeat.interval.ms=500",
    "group.consumer.min.session.timeout.ms=6000",
]


def probe(address: str) -> list[str]:
    return lab.run(*lab.JAVA, "Probe", variables={"KAFKA_PORT": address.split(":")[1]}).stdout.splitlines()


os.environ.pop("KAFKA_VERSION", None)
with real_kafka.started(Path("kafka"), SESSION, *KAFKA_ONLY) as address, lab.Broker("--set", SESSION) as broker:
    with ThreadPoolExecutor(2) as pool:
        real, ours = pool.map(probe, [address, broker.address])
    groups = {words[0] for words in broker.tool("groups", "--list")}
differences = "\n".join(difflib.unified_diff(real, ours, "Kafka", "eos broker", lineterm=""))
assert not differences, differences
lab.expect("the groups left", groups, {"rebalance", "change", "subscriptions", "timeouts"})

logs = sorted(path for path in broker.directory.glob("__consumer_offsets-*/*.log") if path.stat().st_size)
decoded = lab.dump_log(logs, "--offsets-decoder")
assert '"assignmentEpochs":[2,2]' in decoded, "Kafka does not decode the members' assignments"
print(f"note: {len(real)} lines of responses are equal")
