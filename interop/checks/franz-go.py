"""franz-go produces and consumes transactionally, through lost answers."""

from pathlib import Path

import lab
import pipeline

client = Path("franz").resolve()
lab.run("go", "build", "-C", lab.ROOT / "interop/clients/franz", "-buildvcs=false", "-o", client)
pipeline.check(client)
