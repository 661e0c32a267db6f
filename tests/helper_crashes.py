"""Killing and stopping the resident helper under its callers. For a soak: python tests/helper_crashes.py 200"""

import contextlib
import json
import os
import random
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from homes import HomeOnDisk, jsonl, run_process
from residents import started

from recall_skill.hosts.resident import control
from tiers.home.location import find_home

CALLERS = 2


def say_and_ask(home, logs, caller, number):
    """A turn is logged, and must be found at once, whoever answers."""
    word, session = f"quince{caller}x{number}", f"talk{caller}"
    turn = {"type": "user", "sessionId": session, "uuid": word * 3, "timestamp": "2026-04-01T09:00:00Z"}
    with (logs / f"{session}.jsonl").open("a") as log:
        log.write(jsonl([turn | {"message": {"role": "user", "content": f"About {word}."}}]))
    status, out, err = run_process(word, "--json", "--home", home.path)
    assert (status, err) == (0, ""), (out, err)
    assert json.loads(out)["hits"][0]["session"] == session, out
    return word


def soak(path, faults, seed=0):
    """Gives the number of questions. Each was answered and counted once, and each turn is stored once."""
    home, logs, chance, words = HomeOnDisk(path / "home"), path / "logs", random.Random(seed), []
    logs.mkdir()
    home.write("recall.toml", f'resident = true\n[[sources]]\nplatform = "claude-code"\npath = "{logs}"\n')
    try:
        with ThreadPoolExecutor(CALLERS) as pool:
            for number in range(faults):
                pid, fault = started(home.path), (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM)[number % 3]
                asking = [pool.submit(say_and_ask, home, logs, caller, number) for caller in range(CALLERS)]
                time.sleep(chance.uniform(0, 0.25))
                os.kill(pid, fault)
                if fault == signal.SIGSTOP:  # for longer than some callers wait
                    time.sleep(chance.uniform(0, 1.5))
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGCONT)
                words += [question.result() for question in asking]
        started(home.path)  # or one that is just starting would be left behind
    finally:
        home.write("recall.toml", "")
        control.stop(find_home(home.path))
    counted = [digest for provider, digest in home.events("provider, query_hash") if provider == "recall:L0"]
    assert len(counted) == len(set(counted)) == len(words)
    rows = [json.loads(line) for file in home.path.glob("sessions/*.jsonl") for line in file.read_bytes().splitlines()]
    assert sorted(row["content"] for row in rows if row["role"] == "user") == sorted(f"About {w}." for w in words)
    return len(words)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print("questions answered and counted once:", soak(Path(folder), int(sys.argv[1])))
