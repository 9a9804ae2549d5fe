"""What the checks share: eos, its broker, and Kafka's tools."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).resolve().parent.parent
EOS = os.environ["EOS"]
JAVA = ["java", *os.environ["KAFKA_OPTS"].split(), "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]
PATIENCE_S = 240


def expect(what: str, actual: object, expected: object) -> None:
    if actual != expected:
        raise AssertionError(f"{what}:\n  expected {expected}\n  but got  {actual}")


def wait_until(what: str, is_done: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not is_done():
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.02)


def run(
    *command: object, codes: tuple[int, ...] = (0,), variables: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    env = os.environ | (variables or {})
    done = subprocess.run(
        words, env=env, capture_output=True, text=True, errors="replace", timeout=PATIENCE_S, check=False
    )
    if done.returncode not in codes:
        raise AssertionError(
            f"{' '.join(words)[:500]} exited with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
        )
    return done


def eos_json(*arguments: object) -> Any:
    return json.loads(run(EOS, *arguments, "--format", "json", codes=(0, 1)).stdout)


def kafka(*arguments: object) -> subprocess.CompletedProcess[str]:
    return run(os.environ["KAFKA"], *arguments)


class Broker:
    """eos broker on a free port. On leaving the block it is stopped, and what it said is printed."""

    def __init__(self, *arguments: str, directory: Path | None = None) -> None:
        self.directory = directory or Path(tempfile.mkdtemp(prefix="data-"))
        descriptor, name = tempfile.mkstemp(prefix="broker-")
        self._log = Path(name)
        command = [EOS, "broker", "--dir", str(self.directory), "--port", "0", *arguments]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=descriptor, text=True)
        os.close(descriptor)
        assert self._process.stdout
        ready = re.search(r"127\.0\.0\.1:(\d+)", self._process.stdout.readline())
        assert ready, self.said()
        self.address, self.port = ready[0], ready[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.returncode is None:
            self._process.terminate()
            expect(f"the exit code after\n{self.said()}", self._process.wait(PATIENCE_S), 0)
        print(self.said(), flush=True)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def said(self) -> str:
        return self._log.read_text()

    def java(self, name: str, *arguments: object, seed: int = 1) -> Any:
        """Runs a workload, and returns the JSON that it prints."""
        temporary = f"-Djava.io.tmpdir={tempfile.gettempdir()}"
        return json.loads(
            run(*JAVA, temporary, name, *arguments, variables={"KAFKA_PORT": self.port, "SEED": str(seed)}).stdout
        )

    def tool(self, name: str, *arguments: object) -> list[list[str]]:
        """Runs one of Kafka's tools, and returns the words of each line."""
        lines = kafka(name, "--bootstrap-server", self.address, *arguments).stdout.splitlines()
        return [line.split() for line in lines if line.strip()]


def dump_log(files: list[Path], *options: str) -> str:
    """What kafka-dump-log.sh prints, if it finds no fault. Its exit code does not tell."""
    done = kafka("dump-log", *options, "--files", ",".join(map(str, files)))
    complaints = re.findall(r".*(?:isvalid: false|invalid bytes|Error at|failed).*", done.stdout, re.MULTILINE)
    # It takes the first offset of any later segment for a gap.
    errors = re.sub(r"Non-consecutive offsets in .*\n  -1 is followed by \d+\n(?!  )", "", done.stderr)
    expect("kafka-dump-log.sh's complaints", complaints + errors.splitlines(), [])
    expect("files dumped", len(re.findall("^Dumping ", done.stdout, re.MULTILINE)), len(files))
    return done.stdout


def check_files(*directories: Path) -> str:
    """Has kafka-dump-log.sh read every segment, index and snapshot, in copies since it opens some for writing."""
    with tempfile.TemporaryDirectory() as scratch:
        for number, directory in enumerate(directories):
            shutil.copytree(directory, Path(scratch, str(number)))
        suffixes = {".log", ".index", ".timeindex", ".txnindex", ".snapshot"}
        files = sorted(path for path in Path(scratch).rglob("*") if path.suffix in suffixes and path.stat().st_size)
        assert files, f"{directories} hold no log"
        return "".join(dump_log(files[start : start + 600], "--deep-iteration") for start in range(0, len(files), 600))
