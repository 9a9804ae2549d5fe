"""Ten minutes of healthy transactional load on real Kafka, with a broker restart in the middle, raise no alert."""

import os
import time
from pathlib import Path

import lab
import real_kafka
import watching

HALF_S = float(os.environ.get("MINUTES", "10")) * 30
SETTINGS = ["offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=3"]

with real_kafka.started(Path("broker")) as broker, watching.workload() as workload:
    workload.do("start")
    with watching.watched(broker, "--interval", "2s", "--window", "2m") as prometheus:
        time.sleep(HALF_S)
        lab.kafka("kill", "broker")
        killed = time.time()
        commits = workload.do("count")
        time.sleep(10)
        assert prometheus.last_success() < killed, "eos claims to have read a dead broker"
        lab.kafka("start", "broker", *SETTINGS)
        time.sleep(HALF_S)
        lab.wait_until("the load goes on", lambda: workload.do("count") > commits + 20)
        now = time.time()
        lab.wait_until("eos reads again", lambda: prometheus.last_success() > now)
        lab.expect("alerts", prometheus.alerts(), set())
        print(f"note: {commits} transactions before the restart and {workload.do('count') - commits} after it")

alarms = [event for event in watching.events() if event.get("severity") in {"warning", "error"}]
lab.expect("findings printed", alarms, [])
