"""Real Debezium is killed and replays its changes. eos finds exactly those, and its remedy prevents them."""

import json
import time
import urllib.request
from pathlib import Path

from confluent_kafka import Message

import connect
import lab
import postgres
import real_kafka

WORKER = "org.apache.kafka.connect.cli.ConnectDistributed"
PLUGIN = connect.jars("io.debezium", "debezium-connector-postgres", "3.3.1.Final")
ROWS = 100


def change_of(message: Message) -> tuple[int, str]:
    """The workload inserts each row once and updates it once, so this names a change without the log position."""
    after = json.loads(message.value() or "")["after"]
    return after["id"], after["state"]


def crash(address: str, database: int, name: str, remedy: dict[str, object]) -> set[connect.Place]:
    """Returns the surplus copies that a consumer gets after the worker was killed once."""
    rest = f"http://127.0.0.1:{real_kafka.free_ports()}"
    settings: dict[str, object] = {"bootstrap.servers": address, "listeners": rest, "group.id": name}
    settings |= {"plugin.path": PLUGIN.parent, "plugin.discovery": "service_load", "offset.flush.interval.ms": 600_000}
    for side in "key", "value":
        settings[f"{side}.converter"] = "org.apache.kafka.connect.json.JsonConverter"
        settings[f"{side}.converter.schemas.enable"] = "false"
    for store in "config", "offset", "status":
        settings |= {f"{store}.storage.topic": f"connect-{name}-{store}", f"{store}.storage.replication.factor": 1}
    settings |= {"offset.storage.partitions": 1, "status.storage.partitions": 1} | connect.QUICK_TAKEOVER | remedy
    connector = {
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput",
        "database.hostname": "127.0.0.1", "database.port": database, "database.user": "eos", "database.dbname": "postgres",
        "topic.prefix": name, "slot.name": name, "table.include.list": f"public.{name}", "snapshot.mode": "no_data",
    }  # fmt: skip
    topic = f"{name}.public.{name}"

    def sql(statement: str) -> str:
        psql = postgres.programs() / "psql"
        return lab.run(psql, "-h", "127.0.0.1", "-p", database, "-U", "eos", "-Atc", statement, "postgres").stdout

    def is_created() -> bool:
        body, headers = json.dumps(connector).encode(), {"content-type": "application/json"}
        try:
            urllib.request.urlopen(
                urllib.request.Request(f"{rest}/connectors/{name}/config", body, headers, method="PUT")
            )
        except OSError:
            time.sleep(1)
            return False
        return True

    def wait_for(changes: int) -> None:
        def has_arrived() -> bool:
            time.sleep(1)
            return len(set(map(change_of, connect.consume(address, topic)))) == changes

        lab.wait_until(f"{changes} changes in {topic}", has_arrived)

    def is_streaming() -> bool:
        time.sleep(1)
        return bool(sql(f"select 1 from pg_replication_slots where slot_name = '{name}' and active"))

    sql(f"create table {name} (id int primary key, state text)")
    with connect.worker(WORKER, settings):
        lab.wait_until("the connector's creation", is_created)
        lab.wait_until("the connector's start", is_streaming)
        sql(f"insert into {name} select id, 'new' from generate_series(1, {ROWS}) id")
        wait_for(ROWS)
    with connect.worker(WORKER, settings):
        sql(f"update {name} set state = 'paid'")
        wait_for(2 * ROWS)
    return connect.surplus(connect.consume(address, topic), change_of)


with postgres.started("wal_level=logical") as port, real_kafka.started(Path("broker"), "num.partitions=2") as broker:
    replayed = crash(broker, port, "plain", {})
    assert replayed, "the crash replayed nothing"
    connect.expect_replay("broker/data", "plain.public.plain", "debezium", replayed)

    replayed = crash(broker, port, "exact", {"exactly.once.source.support": "enabled"})
    lab.expect("the replay under the remedy", replayed, set())
    connect.expect_replay("broker/data", "exact.public.exact", "debezium", replayed)
