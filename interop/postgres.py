"""A real PostgreSQL on loopback for the length of a block, and its JDBC driver."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import lab
import real_kafka

DRIVER_VERSION = "42.7.4"


def programs() -> Path:
    """Debian keeps the server's programs off the PATH. They are installed if they are missing."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    installed = Path("/usr/lib/postgresql")
    if not any(installed.glob("*/bin/initdb")):
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy"]
        lab.run(*apt, "update")
        lab.run(*apt, "install", "postgresql")
    return max(installed.glob("*/bin/initdb")).parent


def driver() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "eos-interop")
    jar = cache / f"postgresql-{DRIVER_VERSION}.jar"
    if not jar.exists():
        artifact = f"-Dartifact=org.postgresql:postgresql:{DRIVER_VERSION}"
        lab.run("mvn", "-q", "-B", "dependency:copy", artifact, f"-DoutputDirectory={cache}")
    return jar


@contextlib.contextmanager
def started(*settings: str) -> Iterator[int]:
    """Yields its port. The user eos needs no password."""
    binaries, port = programs(), real_kafka.free_ports()
    # It refuses to run as root, and no other user may enter a check's own directory.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(dir="/tmp") as data:
        if user:
            shutil.chown(data, user)
        initdb = [str(binaries / "initdb"), "--no-sync", "--auth=trust", "--username=eos", data]
        subprocess.run(initdb, user=user, cwd=data, check=True)
        options = ["-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F", *(f"--{it}" for it in settings)]
        with subprocess.Popen([binaries / "postgres", *options], user=user, cwd=data) as server:
            try:
                is_ready = [str(binaries / "pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]
                lab.wait_until("PostgreSQL's start", lambda: subprocess.call(is_ready) == 0)
                yield port
            finally:
                server.terminate()
