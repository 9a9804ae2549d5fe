"""eos watch, Debian's Prometheus with the project's alert rules, and a workload that takes orders."""

import contextlib
import json
import os
import re
import subprocess
import tempfile
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lab
import real_kafka

RULES = lab.ROOT / "prometheus"
LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def program(name: str) -> Path:
    """`prometheus` or `promtool`. The package is unpacked and not installed, which would start a service."""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "eos-prometheus")
    if not home.exists():
        home.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.parent) as scratch, contextlib.chdir(scratch):
            if not lab.run("apt-cache", "show", "prometheus", codes=(0, 100)).stdout:
                lab.run("apt-get", "update")
            lab.run("apt-get", "download", "prometheus")
            lab.run("dpkg", "--extract", *Path().glob("*.deb"), "unpacked")
            Path("unpacked").rename(home)
    return home / "usr/bin" / name


@contextlib.contextmanager
def running(*command: object, **streams: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([str(word) for word in command], text=True, **streams) as process:
        try:
            yield process
        finally:
            process.terminate()


class Workload:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def do(self, order: str) -> int:
        """Returns how many transactions the load has committed."""
        assert self._process.stdin
        assert self._process.stdout
        print(order, file=self._process.stdin, flush=True)
        return int(self._process.stdout.readline())


@contextlib.contextmanager
def workload() -> Iterator[Workload]:
    with running(*lab.JAVA, "Watched", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Workload(process)


class Prometheus:
    def __init__(self, address: str) -> None:
        self._address = address

    def query(self, expression: str) -> list[Any]:
        url = f"http://{self._address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        with LOCAL.open(url) as response:
            return list(json.load(response)["data"]["result"])

    def value(self, expression: str) -> float:
        return sum(float(sample["value"][1]) for sample in self.query(expression))

    def last_success(self) -> float:
        try:
            return self.value("eos_last_success_timestamp_seconds")
        except OSError:
            return 0

    def alerts(self) -> set[str]:
        """Those that have fired at any time."""
        return {sample["metric"]["alertname"] for sample in self.query('last_over_time(ALERTS{alertstate="firing"}[1h])')}


def events() -> list[Any]:
    return [json.loads(line) for line in Path("watch.jsonl").read_text().splitlines()]


@contextlib.contextmanager
def watched(broker: str, *options: str) -> Iterator[Prometheus]:
    """Runs eos watch and a Prometheus that scrapes it, and checks that SIGTERM ends eos with 0."""
    command = [lab.EOS, "watch", "-b", broker, "--listen", "127.0.0.1:0", "--format", "json", *options]
    with Path("watch.jsonl").open("w") as out, running(*command, stdout=out, stderr=subprocess.PIPE) as watch:
        assert watch.stderr
        said = watch.stderr.readline()
        target = re.search(r"http://(\S+)/metrics", said)
        assert target, said
        config = {
            "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
            "rule_files": [str(RULES / "alerts.yml")],
            "scrape_configs": [{"job_name": "eos", "static_configs": [{"targets": [target[1]]}]}],
        }
        Path("prometheus.yml").write_text(json.dumps(config))
        address = f"127.0.0.1:{real_kafka.free_ports()}"
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb", f"--web.listen-address={address}"]
        try:
            with running(program("prometheus"), *flags, "--log.level=warn"):
                prometheus = Prometheus(address)
                lab.wait_until("the first scrape", prometheus.last_success)
                yield prometheus
        finally:
            print(Path("watch.jsonl").read_text())
    lab.expect("the exit code after SIGTERM", watch.returncode, 0)
