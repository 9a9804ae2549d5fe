"""A busy, healthy real broker never gives a hanging or unconfirmed verdict, or any alarm, with all rights or with few.

BUSY_SECONDS sets how long it runs. KAFKA_VERSION picks the broker.
"""

import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import lab
import real_kafka

seen: Counter[str] = Counter()


def triage(*source: object) -> None:
    report = lab.eos_json("triage", *source, "--key", "order_id")
    lab.expect(f"alarms in {source}", [found for found in report["findings"] if found["severity"] != "note"], [])
    lab.expect(f"verdicts in {source}", [row for row in report["open_transactions"] if row["verdict"] != "open"], [])
    seen.update(runs=1, open=len(report["open_transactions"]))


port = real_kafka.free_ports()
listeners = f"PLAINTEXT://127.0.0.1:{port},SASL_PLAINTEXT://127.0.0.1:{port + 2}"
settings = [
    "log.cleaner.backoff.ms=200", "log.retention.check.interval.ms=500", "log.initial.task.delay.ms=500", "log.index.size.max.bytes=12000",
    f"listeners={listeners},CONTROLLER://127.0.0.1:{port + 1}", f"advertised.listeners={listeners}",
    "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
    "sasl.enabled.mechanisms=PLAIN",
    'listener.name.sasl_plaintext.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_operator="word";',
    "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:ANONYMOUS",
]  # fmt: skip
Path("operator").write_text("security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=operator\nsasl.password=word")

with real_kafka.started(Path("broker"), *settings, port=port) as address:
    reads = [f"operator:read:topic:{topic}" for topic in ["orders", "copies", "latest"]]
    lab.run(*lab.JAVA, "Grant", *reads, "operator:describe:group:*", "operator:describe:transactional_id:*")
    with subprocess.Popen([*lab.JAVA, "Busy"], stdout=subprocess.PIPE, text=True) as workload:
        try:
            assert workload.stdout and workload.stdout.readline() == "busy\n"
            lab.wait_until("the first copied order", lambda: any(log.stat().st_size for log in Path("broker/data").glob("copies-*/*.log")))
            deadline = time.monotonic() + float(os.environ.get("BUSY_SECONDS", "40"))
            while time.monotonic() < deadline:
                for name, source in [("all", ["-b", address]), ("few", ["-b", f"127.0.0.1:{port + 2}", "--command-config", "operator"])]:
                    triage(*source)
                    lab.run(lab.EOS, "fetch", *source, "--out", name)
                    triage(name)
                time.sleep(0.5)
        finally:
            workload.kill()
print(f"note: {dict(seen)}")
assert seen["open"], "the runs caught no open transaction"
