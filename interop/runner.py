"""Runs the checks: each file in checks/, NAME.py or an executable, passes if it exits with 0. Those in checks/long/ run only by name.

A check starts in an empty directory of its own, which is also its TMPDIR. Whatever it leaves running is killed.
Its environment has EOS (the binary), KAFKA (Kafka's launcher) and CLASSPATH (Kafka's jars and the compiled workloads),
and a Python check can import lab. Of a check that passes, only the lines that begin with "note:" are shown.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

INTEROP = Path(__file__).resolve().parent
KAFKA = INTEROP / "kafka" / "kafka"
TIMEOUT_S = 900
running: set[int] = set()


def compile_java(classes: Path) -> str:
    """Returns the class path. The clients are the current ones, whichever broker KAFKA_VERSION picks."""
    current = {name: value for name, value in os.environ.items() if name != "KAFKA_VERSION"}
    jars = subprocess.check_output([KAFKA, "classpath"], env=current, text=True).strip()
    options = ["-encoding", "UTF-8", "-nowarn", "-XDsuppressNotes", "-proc:none", "-cp", jars, "-d", str(classes)]
    sources = [*INTEROP.glob("kafka/workloads/*.java"), *INTEROP.glob("clients/*.java")]
    subprocess.run(["javac", *options, *sources], check=True)
    return f"{jars}:{classes}"


def kill(group: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def passes(check: Path, scratch: Path) -> bool:
    directory, log = scratch / check.stem, scratch / f"{check.stem}.log"
    directory.mkdir()
    command = [sys.executable, str(check)] if check.suffix == ".py" else [str(check)]
    environment = os.environ | {"TMPDIR": str(directory)}
    start = time.monotonic()
    with log.open("w") as out:
        process = subprocess.Popen(
            command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=out, process_group=0
        )
        running.add(process.pid)
        try:
            passed = process.wait(TIMEOUT_S) == 0
        except subprocess.TimeoutExpired:
            passed = False
            print(f"still running after {TIMEOUT_S} s", file=out)
        kill(process.pid)
        running.remove(process.pid)
    verdict = f"{'ok' if passed else 'FAILED':6} {check.stem} ({time.monotonic() - start:.0f} s)"
    lines = log.read_text(errors="replace").splitlines()
    details = [line for line in lines if line.startswith("note:")] if passed else lines[-100:]
    print("\n    ".join([verdict, *details]), flush=True)
    return passed


def main(names: list[str]) -> int:
    quick = {path.stem: path for path in sorted(INTEROP.glob("checks/*")) if path.is_file()}
    checks = quick | {path.stem: path for path in sorted(INTEROP.glob("checks/long/*"))}
    if unknown := [name for name in names if name not in checks]:
        sys.exit(f"there is no check named {unknown[0]}; there are {', '.join(checks)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="eos-interop-") as scratch:
        os.environ["CLASSPATH"] = compile_java(Path(scratch, ".classes"))
        # No JVM here lives long enough to repay its optimising compiler.
        os.environ["KAFKA_OPTS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
        os.environ |= {"KAFKA": str(KAFKA), "PYTHONPATH": str(INTEROP)}
        pool = ThreadPoolExecutor(int(os.environ.get("JOBS", "2")))
        try:
            results = list(pool.map(lambda name: passes(checks[name], Path(scratch)), dict.fromkeys(names or quick)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for group in list(running):
                kill(group)
            pool.shutdown()
    print(f"{sum(results)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("interrupted")
