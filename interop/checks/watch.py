"""On real Kafka, a re-send, a hanging transaction and a rewind each raise their alert in real Prometheus within two intervals."""

import subprocess
import time
from pathlib import Path

import lab
import real_kafka
import watching

INTERVAL_S = 3
FAULTS = {"resend": "KafkaDuplicateRecords", "hang": "KafkaHangingTransaction", "rewind": "KafkaGroupRewound"}
# What the workload does on purpose.
COUNTS = {
    'eos_duplicate_records_total{topic="orders",cause="new-producer-id"}': 20,
    'eos_hanging_transactions{topic="payments",partition="0"}': 1,
    'eos_group_rewinds_total{group="billing",topic="orders"}': 1,
    'eos_group_records_behind{group="billing",topic="orders"}': 70,
}

lab.run(watching.program("promtool"), "test", "rules", watching.RULES / "alerts.test.yml")


def wait_for_rounds(prometheus: watching.Prometheus, count: int) -> None:
    """Rounds are counted and not timed, so a slow machine does not fail the check."""
    rounds: set[float] = set()
    now = time.time()
    while len(rounds) < count:
        assert time.time() < now + lab.PATIENCE_S, "eos has stopped reading"
        time.sleep(0.1)
        rounds |= {began for began in [prometheus.last_success()] if began > now}
    # Prometheus evaluates its rules four times a second.
    time.sleep(1)


with (
    real_kafka.started(Path("broker"), "transaction.partition.verification.enable=false") as broker,
    watching.workload() as workload,
):
    workload.do("start")
    with watching.watched(broker, "--interval", f"{INTERVAL_S}s") as prometheus:
        lab.wait_until("load", lambda: workload.do("count") > 20)
        wait_for_rounds(prometheus, 1)
        raised: set[str] = set()
        for fault, alert in FAULTS.items():
            lab.expect(f"alerts before the {fault}", prometheus.alerts(), raised)
            workload.do(fault)
            raised.add(alert)
            wait_for_rounds(prometheus, 2)
            lab.expect(f"alerts after the {fault}", prometheus.alerts(), raised)
        lab.expect("watch's counts", {series: prometheus.value(series) for series in COUNTS}, COUNTS)

    once = lab.run(lab.EOS, "triage", "-b", broker, "--format", "prometheus", codes=(1,)).stdout
    samples = dict(line.rsplit(" ", 1) for line in once.splitlines() if not line.startswith("#"))
    lab.expect("triage's counts", {series: float(samples.get(series, 0)) for series in COUNTS}, COUNTS)
    # Exit code 3 is for style: the older text format, which node_exporter reads, names a counter's help differently.
    parsed = subprocess.run([watching.program("promtool"), "check", "metrics"], input=once, text=True, check=False)
    assert parsed.returncode in {0, 3}, once

appeared = [event["id"] for event in watching.events() if event["event"] == "appeared" and event["severity"] != "note"]
lab.expect("findings printed", appeared, ["duplicate-records", "hanging-transaction", "group-rewound"])
