#!/usr/bin/env python3
"""Compares `eos dupes --key order_id -b` with kcat merely discarding the records, on real Kafka.

    benches/cluster.py [SHAPE...]     none, lz4, zstd and wide, or those named

Each figure is the best of RUNS runs after a warm-up. The first shape is also read through a proxy that adds 50 ms to each round
trip and passes 100 MB/s. Needs kcat, GNU time, Java 17 and Maven. EOS names the binary (default: a release build). KAFKA_PORT and the
three ports above it must be free. KAFKA_DIR keeps the broker's directory, so that a second run need not fill it again.
"""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
KAFKA = str(ROOT / "interop/kafka/kafka")
EOS = os.environ.get("EOS", str(ROOT / "target/release/eos"))
PORT = int(os.environ.get("KAFKA_PORT", "19092"))
RUNS = int(os.environ.get("RUNS", "5"))
# The arguments of interop/kafka/workloads/BigLog.java.
SHAPES = {
    "none": "2000000 none 4 64 5000 idempotent",
    "lz4": "2000000 lz4 4 64 5000 idempotent",
    "zstd": "2000000 zstd 4 64 5000 idempotent",
    "wide": "1000000 snappy 3000 8 5000 plain",
}
KCAT_TUNING = ["fetch.wait.max.ms=5", "queued.min.messages=1000000", "queued.max.messages.kbytes=1000000"]
ONE_WAY_S = 0.025
LINK_BYTES_PER_S = 100e6


class Run(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: bytes


class Link:
    """A proxy whose connections share one link. It delays bytes, and does not model TCP's windows."""

    def __init__(self) -> None:
        self.free_at = 0.0
        self.carried = 0

    async def relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        while data := await reader.read(1 << 20):
            self.carried += len(data)
            self.free_at = max(self.free_at, loop.time()) + len(data) / LINK_BYTES_PER_S
            loop.call_at(self.free_at + ONE_WAY_S, writer.write, data)
        loop.call_at(self.free_at + 2 * ONE_WAY_S, writer.close)

    async def connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        from_broker, to_broker = await asyncio.open_connection("127.0.0.1", PORT + 2, limit=1 << 20)
        await asyncio.gather(Link().relay(reader, to_broker), self.relay(from_broker, writer), return_exceptions=True)

    async def serve(self) -> None:
        await (await asyncio.start_server(self.connect, "127.0.0.1", PORT + 3)).serve_forever()


def kafka(*arguments: object) -> str:
    return subprocess.check_output([KAFKA, *map(str, arguments)], text=True)


def measure(command: list[str]) -> Run:
    def once() -> Run:
        start = time.perf_counter()
        done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *command], capture_output=True, check=False)
        wall_s = time.perf_counter() - start
        assert done.returncode in (0, 1), done.stderr
        user, system, peak_kb = map(float, done.stderr.splitlines()[-1].split())
        return Run(wall_s, user + system, peak_kb / 1000, done.stdout)

    runs = [once() for _ in range(RUNS + 1)][1:]
    return min(runs)._replace(peak_mb=max(run.peak_mb for run in runs))


def fill(directory: Path, shapes: list[str]) -> None:
    """Creates the topics, and puts generated segments in place of their empty ones."""
    kafka("start", directory, "log.retention.ms=-1")
    try:
        for shape in shapes:
            kafka("topics", "--bootstrap-server", f"127.0.0.1:{PORT}", "--create", "--topic", shape, "--partitions", SHAPES[shape].split()[2])
            wait_until_served(shape)
    finally:
        kafka("stop", directory)
    for shape in shapes:
        (directory / f"{shape}.json").write_text(kafka("run", "BigLog", directory / "generated", *SHAPES[shape].split()))
        for generated in (directory / "generated").iterdir():
            partition = directory / "data" / generated.name.replace("orders", shape)
            for file in partition.glob("0*"):
                file.unlink()
            for segment in generated.iterdir():
                segment.rename(partition / segment.name)
        shutil.rmtree(directory / "generated")


def wait_until_served(shape: str) -> None:
    last = f"{shape}:{int(SHAPES[shape].split()[2]) - 1}:-1"
    while subprocess.run(["kcat", "-b", f"127.0.0.1:{PORT}", "-Q", "-t", last], capture_output=True, check=False).returncode:
        time.sleep(1)


def measure_kcat(shape: str, port: int) -> Run:
    return measure(["kcat", "-b", f"127.0.0.1:{port}", "-t", shape, "-C", "-e", "-q", "-f", "", *(f"-X{setting}" for setting in KCAT_TUNING)])


def measure_eos(directory: Path, shape: str, port: int) -> Run:
    eos = measure([EOS, "dupes", "--key", "order_id", "-b", f"127.0.0.1:{port}", "--topic", shape, "--format", "json"])
    found = len({row["key"] for row in json.loads(eos.output)["duplicates"]})
    assert found == json.loads((directory / f"{shape}.json").read_text())["repeated_order_ids"], found
    return eos


def show(name: str, eos: Run, kcat: Run) -> None:
    figures = "".join(f"{run.wall_s * 1000:9.0f}{run.cpu_s * 1000:8.0f}{run.peak_mb:6.0f}" for run in (eos, kcat))
    print(f"{name:14}{figures}{kcat.wall_s / eos.wall_s:8.2f}x", flush=True)


def main(directory: Path, shapes: list[str]) -> None:
    if absent := [shape for shape in shapes if not (directory / f"{shape}.json").exists()]:
        fill(directory, absent)
    kafka("start", directory, "log.retention.ms=-1")
    try:
        print(f"{'':14}{'eos ms':>9}{'CPU ms':>8}{'MB':>6}{'kcat ms':>9}{'CPU ms':>8}{'MB':>6}{'speed':>9}")
        # A broker that has just started is several times slower, until the JVM has compiled it.
        wait_until_served(shapes[0])
        for _ in range(3):
            measure_eos(directory, shapes[0], PORT)
        ratios = {}
        for shape in shapes:
            wait_until_served(shape)
            kcat = measure_kcat(shape, PORT)
            eos = measure_eos(directory, shape, PORT)
            show(shape, eos, kcat)
            ratios[shape] = kcat.wall_s / eos.wall_s
        link = Link()
        threading.Thread(target=asyncio.run, args=[link.serve()], daemon=True).start()
        time.sleep(0.2)
        eos = measure_eos(directory, shapes[0], PORT + 3)
        carried = link.carried / (RUNS + 1)
        show(f"{shapes[0]}, 50 ms", eos, measure_kcat(shapes[0], PORT + 3))
        size = sum(log.stat().st_size for log in directory.glob(f"data/{shapes[0]}-*/*.log"))
        capacity = eos.wall_s * LINK_BYTES_PER_S
        print(f"With 50 ms, from start to report, eos kept {carried / capacity:.0%} of the link busy, and {size / capacity:.0%} with the log's bytes.")
        ratios.pop("wide", None)
        if ratios:
            print(f"The geometric mean of {', '.join(ratios)} is {statistics.geometric_mean(ratios.values()):.2f}x.")
    finally:
        kafka("stop", directory)


if __name__ == "__main__":
    if "EOS" not in os.environ:
        subprocess.run(["cargo", "build", "-q", "--release"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(os.environ.get("KAFKA_DIR", scratch)), sys.argv[1:] or list(SHAPES))
