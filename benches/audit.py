"""Times `eos audit` beside `eos dupes`, and beside DuckDB doing the same join from Parquet.

It prints CPU seconds, and fails unless eos and DuckDB count the same keys. It needs Java, Maven and
the duckdb of interop/requirements.txt. 50 million records take about 8 GB of disk.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import duckdb

ROOT = Path(__file__).resolve().parent.parent
EVENTS = "read_parquet('{parquet}/records/**/*.parquet')"
JOIN = f"""
WITH source AS (
  SELECT business_key AS key, count(*) AS copies FROM {EVENTS} WHERE outcome IN ('plain', 'committed') GROUP BY 1
), sink AS (SELECT key, count(*) AS copies FROM read_csv('{{table}}', all_varchar = true) GROUP BY 1)
SELECT count(*) FILTER (sink.key IS NULL), coalesce(sum(sink.copies - 1), 0) FROM source FULL JOIN sink USING (key)
"""


@dataclass(frozen=True)
class Shape:
    name: str
    key: str
    kept_keys: str
    """The condition under which a key has a row in the table."""


SHAPES = [
    Shape("behind", "order_id", "first < {records} / 20"),  # The first fifth of four partitions.
    Shape("caught-up", "order_id", "hash(key) % 1000 > 0"),
    Shape("ten-a-key", "paid_at", "hash(key) % 1000 > 0"),
]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: int
    output: str


def measure(runs: int, *command: str | Path) -> Cost:
    """The cheapest of some runs. A run may exit with 1, as eos does on a finding."""
    costs = []
    for _ in range(runs):
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as child:
            assert child.stdout
            output = child.stdout.read()
            usage = os.wait4(child.pid, 0)[2]
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1000, output))
    return min(costs, key=lambda cost: cost.seconds)


def in_duckdb(runs: int, query: str) -> Cost:
    """In a process of its own, for the same accounting as eos gets."""
    program = "import duckdb, sys; duckdb.sql('SET enable_progress_bar = false'); print(duckdb.execute(sys.argv[1]).fetchone())"
    return measure(runs, sys.executable, "-c", program, query)


def counted(measure_name: str, report: str) -> int:
    found = re.search(rf"^{measure_name} +([\d,]+)", report, re.MULTILINE)
    if not found:
        sys.exit(f"eos failed: {report}")
    return int(found[1].replace(",", ""))


def race(shape: Shape, log: Path, options: argparse.Namespace) -> None:
    eos, runs = options.eos, options.runs
    parquet = log.with_name("parquet")
    table = log.with_name(f"{shape.name}.csv")
    shutil.rmtree(parquet, ignore_errors=True)
    export = measure(1, eos, "dump", log, "--records", "--key", shape.key, "--format=parquet", "--out", parquet)
    if not table.exists():
        keys = f'SELECT business_key AS key, min("offset") AS first FROM {EVENTS.format(parquet=parquet)} GROUP BY 1'
        rows = f"SELECT first AS id, key, 'settled' AS state FROM ({keys}) WHERE {shape.kept_keys.format(records=options.records)}"
        in_duckdb(1, f"COPY ({rows}) TO '{table}'")

    audit = measure(runs, eos, "audit", log, "--key", shape.key, "--source-topic=orders", "--sink-file", table, "--sink-key=key")
    dupes = measure(runs, eos, "dupes", log, "--key=order_id")
    # This audit reads its source, and then stops because the sink is absent.
    read = measure(runs, eos, "audit", "--key=key", "--source-file", table, "--sink-file", table.with_suffix(".absent"))
    join = in_duckdb(runs, JOIN.format(parquet=parquet, table=table))
    found = (counted("lost events", audit.output), counted("duplicate effects", audit.output))
    if str(found) != join.output.strip():
        sys.exit(f"{shape.name}: eos counts {found}, and DuckDB {join.output}")
    print(
        f"| {shape.name} | {audit.seconds:.2f} | {audit.megabytes} | {dupes.seconds:.2f} + {read.seconds:.2f} "
        f"| {audit.seconds / (dupes.seconds + read.seconds):.2f}x | {export.seconds:.2f} + {join.seconds:.2f} "
        f"| {join.megabytes} | {(export.seconds + join.seconds) / audit.seconds:.2f}x |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=[shape.name for shape in SHAPES])
    parser.add_argument("--records", type=int, default=50_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--eos", type=Path, default=ROOT / "target/release/eos")
    parser.add_argument("--keep", type=Path, help="keep the inputs in this directory, and use those that are there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        log = (options.keep or Path(scratch)) / f"audit-{options.records}" / "log"
        if not log.exists():
            arguments = [str(options.records), "lz4", "4", "64", "5000", "idempotent"]
            subprocess.run([ROOT / "interop/kafka/kafka", "run", "BigLog", log, *arguments], check=True, stdout=subprocess.DEVNULL)
        print(f"| Shape | audit | MB | dupes + read | Cost | Export + DuckDB {duckdb.__version__} | MB | Speed-up |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        for shape in SHAPES:
            if shape.name in options.shapes:
                race(shape, log, options)


if __name__ == "__main__":
    main()
