#!/usr/bin/env python3
"""Measures eos watch on one thread beside real Kafka: its CPU under load and when idle, and its memory. Needs Linux, Java and Maven."""

import argparse
import json
import os
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

HERE = Path(__file__).resolve().parent
KAFKA = str(HERE.parent / "interop/kafka/kafka")
LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def metric(url: str, name: str) -> float:
    with LOCAL.open(url) as response:
        lines = response.read().decode().splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def measure(options: argparse.Namespace, pid: int, url: str) -> None:
    command = [KAFKA, "run", "Flood", str(options.rate), str(options.windows * options.window)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as flood:
        while flood.poll() is None:
            peak = stale = 0.0
            end = time.monotonic() + options.window
            while time.monotonic() < end and flood.poll() is None:
                time.sleep(0.2)
                peak = max(peak, resident_mb(pid))
                stale = max(stale, time.time() - (metric(url, "eos_last_success") or time.time()))
            print(f"peak memory {peak:.0f} MB, at most {stale:.1f} s since a round began", flush=True)
        sent = json.loads(flood.communicate()[0])
    ended = time.time()
    while metric(url, "eos_last_success") < ended:
        time.sleep(0.2)
    busy = cpu_seconds(pid)
    print(f"{sent['records'] / sent['seconds']:,.0f} records a second were sent; eos read {sent['records'] / busy:,.0f} per CPU second")
    found = metric(url, "eos_duplicate_records_total")
    assert found == sent["resent"], f"eos counted {found} duplicates of {sent['resent']}"
    time.sleep(options.idle)
    print(f"idle: {(cpu_seconds(pid) - busy) / options.idle:.2%} of a core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eos", default=HERE.parent / "target/release/eos")
    parser.add_argument("--rate", type=int, default=200_000, help="records a second")
    parser.add_argument("--interval", type=int, default=5, help="seconds")
    parser.add_argument("--window", type=int, default=30, help="seconds")
    parser.add_argument("--windows", type=int, default=5, help="how long the load lasts")
    parser.add_argument("--idle", type=int, default=60, help="seconds")
    options = parser.parse_args()
    broker = f"127.0.0.1:{os.environ.setdefault('KAFKA_PORT', '19092')}"
    os.environ["KAFKA_WORKLOADS"] = str(HERE)
    with tempfile.TemporaryDirectory() as directory:
        retention = [f"log.retention.ms={options.window * 2000}", "log.retention.check.interval.ms=5000"]
        small = ["log.segment.bytes=100000000", "log.segment.delete.delay.ms=1000"]
        subprocess.run([KAFKA, "start", directory, *retention, *small], check=True)
        try:
            subprocess.run([KAFKA, "topics", "--bootstrap-server", broker, "--create", "--topic=orders", "--partitions=4"], check=True)
            times = [f"--interval={options.interval}s", f"--window={options.window}s"]
            command = [options.eos, "watch", "-b", broker, "--listen=0", "--threads=1", *times]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watch:
                try:
                    assert watch.stderr
                    measure(options, watch.pid, watch.stderr.readline().split()[-1])
                finally:
                    watch.terminate()
        finally:
            subprocess.run([KAFKA, "kill", directory], check=True)


if __name__ == "__main__":
    main()
