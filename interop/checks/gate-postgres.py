"""The gate fails a Java consumer that writes to real PostgreSQL, and passes it once it has an inbox table."""

import os
import shlex
from concurrent.futures import ThreadPoolExecutor

import gate
import lab
import postgres

TABLES = """drop table if exists settlements, inbox;
create table settlements (id text); create table inbox (id text primary key)"""


def check(port: int, design: str, protocol: str, expected: object) -> None:
    server = f"127.0.0.1:{port}"
    psql = [str(postgres.programs() / "psql"), "--no-psqlrc", "--csv"]
    lab.run(*psql, f"postgresql://eos@{server}/postgres", "-c", f"create database {protocol}")

    def sql(statement: str) -> str:
        return shlex.join([*psql, f"postgresql://eos@{server}/{protocol}", "-c", statement])

    service = [*lab.JAVA, "Settlement", f"jdbc:postgresql://{server}/{protocol}?user=eos", protocol, design]
    sink = ["--sink-command", sql("select id from settlements")]
    failures = gate.crash_each("--setup", f"{sql(TABLES)} && {gate.SEED}", *sink, "--stop-when-idle=1s", "--", *service)
    lab.expect(f"the runs that fail with {design}", failures, expected)


os.environ["CLASSPATH"] += f":{postgres.driver()}"
doubled = gate.at_three_commits("kill-before", lost=0, duplicated=50)
with postgres.started() as port, ThreadPoolExecutor(2) as pool:
    cases = [("no-inbox", "classic", doubled), ("inbox", "consumer", {})]
    for done in [pool.submit(check, port, *case) for case in cases]:
        done.result()
