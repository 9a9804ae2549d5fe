"""kafka-python produces and consumes transactionally, through lost answers."""

import sys

import lab
import pipeline

pipeline.check(sys.executable, lab.ROOT / "interop/clients/with_kafka_python.py")
