"""Each broker exports on its own, and sql/duplicates.sql gives in DuckDB and Spark what eos dupes gives on all of them."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb
from pyspark.sql import SparkSession

import lab

CORPUS = lab.ROOT / "testdata/kafka/4.3.1"
QUERY = (lab.ROOT / "sql/duplicates.sql").read_text()
# Between them: a lagging and a deposed replica, re-created topics, compaction, and every cause.
CASES = [
    "cluster",
    "diverged",
    "reassigned",
    "compacted-replicas",
    "retry",
    "resend",
    "epoch-bump",
    "clients",
    "streams",
]
Duplicate = tuple[str, str, str, bool, int, list[str]]


def export(data: Path, out: Path) -> None:
    for meta in data.rglob("meta.properties"):
        lab.run(lab.EOS, "dump", meta.parent, "--records", "--key", "order_id", "--format", "parquet", "--out", out)


def by_eos(data: Path) -> list[Duplicate]:
    def plain(row: dict[str, Any]) -> Sequence[Any]:
        places = [f"{copy['partition']}@{copy['offset']}" for copy in row["copies"]]
        return row["topic"], row["key"], row["cause"], row["identical"], len(places), sorted(places)

    return ordered(map(plain, lab.eos_json("dupes", data, "--key", "order_id")["duplicates"]))


def ordered(rows: Iterable[Sequence[Any]]) -> list[Duplicate]:
    return sorted((topic, key, cause, same, count, list(places)) for topic, key, cause, same, count, places in rows)


def by_duckdb(out: Path) -> list[Duplicate]:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.sql(f"CREATE VIEW records AS FROM read_parquet('{out}/records/*/*.parquet')")
        database.sql(f"CREATE VIEW replicas AS FROM read_json('{out}/replicas/*.json')")
        return ordered(database.sql(QUERY).fetchall())


def start_spark() -> SparkSession:
    # The runner's class path has Kafka's jars, whose libraries clash with Spark's.
    os.environ.pop("CLASSPATH", None)
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost", "PYSPARK_PYTHON": sys.executable}
    settings: dict[str, Any] = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": f"{os.environ['KAFKA_OPTS']} -Djava.io.tmpdir={Path.cwd()}",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        # On so few rows, planning again and generating code take all the time.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.autoBroadcastJoinThreshold": "-1",
        "spark.sql.shuffle.partitions": "2",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def by_spark(spark: SparkSession, out: Path) -> list[Duplicate]:
    spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW records USING parquet OPTIONS (path '{out}/records')")
    spark.sql(f"CREATE OR REPLACE TEMPORARY VIEW replicas USING json OPTIONS (path '{out}/replicas')")
    return ordered(spark.sql(QUERY).collect())


def expect_refusal(engine: Callable[[Path], object], out: Path) -> None:
    try:
        engine(out)
    except Exception as error:  # noqa: BLE001 - each engine has its own
        lab.expect(f"the version is named in {error}", "needs format version 1, not 2" in str(error), True)
    else:
        raise AssertionError("an export of version 2 was read")


def main() -> None:
    outs = {case: Path(case).resolve() for case in CASES}
    expected = {case: by_eos(CORPUS / case / "data") for case in CASES}
    for case, out in outs.items():
        export(CORPUS / case / "data", out)
        lab.expect(f"DuckDB on {case}", by_duckdb(out), expected[case])
    causes = {row[2] for rows in expected.values() for row in rows}
    lab.expect("causes met", causes >= {"retry", "same-session", "epoch-bump", "new-producer-id"}, True)
    resent = json.loads((CORPUS / "cluster/truth.json").read_text())["workload"]["dupes"][0]["repeated"]
    lab.expect("what the workload re-sent", [row[1] for row in expected["cluster"] if row[0] == "payments"], resent)

    later = Path(shutil.copytree(outs["cluster"], Path("later").resolve()))
    manifest = min(later.glob("replicas/*"))
    manifest.write_text(manifest.read_text().replace('"format_version":1', '"format_version":2'))
    expect_refusal(by_duckdb, later)

    with start_spark() as spark:
        for case in ["cluster", "retry"]:
            lab.expect(f"Spark on {case}", by_spark(spark, outs[case]), expected[case])
        expect_refusal(lambda out: by_spark(spark, out), later)


if __name__ == "__main__":
    main()
