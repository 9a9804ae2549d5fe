"""Under the hold fault, the Java producer's abort leaves a hanging transaction, unless KIP-890 prevents it."""

import json

import lab

OLDER_PROTOCOL = ["--set", "transaction.version=1"]
UNVERIFIED = ["--set", "transaction.partition.verification.enable=false"]

for settings, hangs in ((OLDER_PROTOCOL + UNVERIFIED, True), (OLDER_PROTOCOL, False), (UNVERIFIED, False)):
    broker = [lab.EOS, "broker", "--fault", "hold,nth=2", "--format", "json", *settings]
    done = lab.run(*broker, "--", *lab.JAVA, "CommitThenAbort", codes=(0, 1))
    print(done.stderr)
    assert ("landed after its marker" if hangs else "refused it") in done.stderr
    open_from = [row["first_offset"] for row in json.loads(done.stdout)["open_transactions"]]
    lab.expect(f"the result under {settings}", (done.returncode, open_from), (1, [3]) if hangs else (0, []))
