"""On each recorded one-broker case, of both releases, the running broker, its fetched directory and its files agree."""

import os
from pathlib import Path

import lab
import live
import real_kafka

CASES = {"4.3.1": ["resend", "transactions", "consumers", "formats", "retry", "streams"], "3.9.1": ["resend", "transactions", "pending-offsets"]}

for version, cases in CASES.items():
    os.environ["KAFKA_VERSION"] = version
    for case in cases:
        broker = Path(f"{version}-{case}")
        live.copy_case(version, case, broker)
        with real_kafka.started(broker, *live.FROZEN) as address:
            running = live.verdicts("-b", address)
            lab.run(lab.EOS, "fetch", "-b", address, "--out", broker / "fetched")
        live.expect_same(f"{broker} fetched", live.verdicts(broker / "fetched"), running)
        live.expect_same(f"{broker} as files", live.verdicts(broker / "data"), running)
