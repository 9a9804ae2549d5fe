"""The gate fails a librdkafka service that commits first or last, and passes it with transactions, in both group protocols."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import gate
import lab

EXPECTED = {
    "first": gate.at_three_commits("kill-after", lost=50, duplicated=0),
    "last": gate.at_three_commits("kill-before", lost=0, duplicated=50),
    "txn": {},
}


def check(mode: str, protocol: str) -> None:
    failures = gate.crash_each("--setup", gate.SEED, "--sink-topic", "invoices", "--", *gate.INVOICER, mode, protocol)
    lab.expect(f"the runs that {mode} fails under group.protocol={protocol}", failures, EXPECTED[mode])


with ThreadPoolExecutor(6) as pool:
    for done in [pool.submit(check, *case) for case in product(EXPECTED, ["classic", "consumer"])]:
        done.result()

# Once librdkafka knows its group's coordinator, it hangs if a closed connection leaves it with no broker.
audit = ["--key", "id", "--source-topic", "payments", "--sink-topic", "invoices"]
service = [*gate.INVOICER, "txn", "classic"]
lab.run(lab.EOS, "broker", "--setup", gate.SEED, "--fault", "lose-answer,nth=3", *audit, "--", *service)
