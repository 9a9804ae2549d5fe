"""A real one-node Kafka for the length of a block."""

import contextlib
import os
import random
import socket
from collections.abc import Iterator
from pathlib import Path

import lab


def free_ports() -> int:
    """The first of four, below the range that the system hands out by itself."""
    for first in random.sample(range(20000, 30000, 4), 50):
        with contextlib.suppress(OSError), contextlib.ExitStack() as sockets:
            for port in range(first, first + 4):
                sockets.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first
    raise OSError("no free ports")


@contextlib.contextmanager
def started(directory: Path, *settings: str, port: int | None = None) -> Iterator[str]:
    """Yields its address, which workloads find in the environment too. Its log directory is `directory`/data."""
    os.environ["KAFKA_PORT"] = str(port or free_ports())
    lab.kafka("start", directory, "offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=3", *settings)
    try:
        yield f"127.0.0.1:{os.environ['KAFKA_PORT']}"
    finally:
        lab.kafka("kill", directory)
