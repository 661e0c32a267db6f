"""Long work that no question waits for, in a process that outlives the one that started it."""

import contextlib
import sys

from tiers.home.location import Home

INDEX, VECTORS, CHECK_VECTORS = "index", "vectors", "check-vectors"


def start(job: str, home: Home) -> None:
    import subprocess
    import threading

    with contextlib.suppress(OSError):
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "tiers.jobs", job, str(home.path)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=child.wait, daemon=True).start()
