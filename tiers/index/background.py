"""Long work that no question waits for, in a process that outlives the one that started it."""

import contextlib
import sys

from tiers.home.location import Home

VECTORS = "vectors"


def start(job: str, home: Home) -> None:
    import subprocess
    import threading

    with contextlib.suppress(OSError):
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, job, str(home.path)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        threading.Thread(target=child.wait, daemon=True).start()


def _run(job: str, path: str) -> None:
    from tiers.home.location import find_home
    from tiers.reader import Reader

    reader = Reader(find_home(path))
    reader.read(lambda view: None)
    if job == VECTORS:
        from tiers.semantic.vectors import embed_history

        embed_history(reader, patience=0)


if __name__ == "__main__":
    _run(*sys.argv[1:])
