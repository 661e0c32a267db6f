"""What the Hermes plugin adds to a turn with the prefetch off, beside the same turn without it.

    python benchmarks/plugin.py [--turns 15] [--messages 2000]

Two real Hermes processes, one with the plugin, take turns against a scripted model that answers after 300 ms.
"Before" runs from the start of the turn until the model has the request, and "after" from the model's reply until
the turn returns. Hermes's own time varies by more than the plugin adds, so the time inside the hooks, and in
what Hermes prepares only for hooks, is also given. Hermes is found as the end-to-end tests find it.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TESTS = Path(__file__).parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "hosts/hermes")]

from homes import HomeOnDisk, messages, terminal  # noqa: E402
from real_hermes import Hermes, eventually, find_environment  # noqa: E402

MODEL_SECONDS = 0.3

# Runs in Hermes's environment. Each line of input is a turn, and may first resume a conversation.
DRIVER = """
import json, os, sys, time
times, sys.stdout = sys.stdout, open(os.devnull, "w")
from hermes_state import SessionDB
from hermes_cli import plugins
from run_agent import AIAgent
spans = []
def timed(function):
    def call(*args, **kwargs):
        start = time.time()
        result = function(*args, **kwargs)
        spans.append([start, time.time()])
        return result
    return call
plugins.invoke_hook = timed(plugins.invoke_hook)
AIAgent._api_request_payload_for_hook = timed(AIAgent._api_request_payload_for_hook)
for line in sys.stdin:
    turn = json.loads(line)
    if "history" in turn:
        history = turn["history"]
        agent = AIAgent(base_url=sys.argv[1], api_key="none", provider="custom", model="scripted", platform="cli",
                        quiet_mode=True, session_db=SessionDB())
    spans.clear()
    start = time.time()
    history = agent.run_conversation(turn["prompt"], conversation_history=history)["messages"]
    print(json.dumps([start, time.time(), agent.session_id, spans]), file=times, flush=True)
"""


class Side:
    def __init__(self, environment: Path, folder: Path, plugin: bool) -> None:
        self.plugin, self.turns = plugin, 0
        self.hermes = hermes = Hermes(environment, HomeOnDisk(folder / ".hermes"))
        hermes.set_up(install=plugin, compression={"enabled": False}, model={"context_length": 10_000_000})
        self.driver = subprocess.Popen(
            [*hermes.network.enter, environment / "bin" / "python", "-c", DRIVER, f"{hermes.model.url}/v1"],
            env=hermes.variables,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def turn(self, **resume: list) -> list[float]:
        """Seconds before the model call, how many of them were in hooks, and the same after it."""
        self.turns += 1
        reply, marks = f"Reply number {self.turns}.", []

        def answer() -> str:
            marks.append(time.time())
            time.sleep(MODEL_SECONDS)
            marks.append(time.time())
            return reply

        self.hermes.model.steps.append(answer)
        print(json.dumps({"prompt": f"What about item {self.turns}?", **resume}), file=self.driver.stdin, flush=True)
        start, end, session, spans = json.loads(self.driver.stdout.readline())
        self.hermes.model.requests.clear()
        if self.plugin:  # checks the work, and keeps a late capture out of the other side's time
            assert eventually(lambda: reply in (self.hermes.home.path / f"sessions/{session}.jsonl").read_text())
        time.sleep(MODEL_SECONDS)  # for its episode, and on both sides, so that each turn starts after the same rest
        early, late = (sum(b - a for a, b in spans if (a < marks[0]) == before) for before in (True, False))
        return [marks[0] - start, early, end - marks[1], late]

    def close(self) -> None:
        self.driver.communicate()
        self.hermes.close()


def history_of(length: int) -> list:
    output = "\n".join(f"tests/test_part_{n}.py passed" for n in range(60))
    rounds = (
        (f"Please look at part {n} of the build.", terminal("make test", output, 0, f"old_{n}"), f"Part {n} is sound.")
        for n in range(length // 4)
    )
    return messages(*(item for one in rounds for item in one))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--turns", type=int, default=15)
    parser.add_argument("--messages", type=int, default=2000)
    options = parser.parse_args()
    environment = find_environment() or sys.exit("no Hermes in .hermes-venv or RECALL_TEST_HERMES")
    long = history_of(options.messages)
    cases = (
        ("a short conversation", [], {}),
        (f"{len(long):,} messages ({len(json.dumps(long)) / 1e6:.1f} MB)", long, {}),
        ("the same, just resumed", [], {"history": long}),
    )
    print("| Median, ms | Before: without | with | in hooks | After: without | with | in hooks |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        sides = [Side(environment, Path(folder) / str(plugin), plugin) for plugin in (False, True)]
        for side in sides:
            stack.callback(side.close)
        for name, history, resume in cases:
            for side in sides:
                side.turn(history=history)
            times = [[side.turn(**resume) for side in sides] for _ in range(options.turns)]
            columns = ((0, 0), (1, 0), (1, 1), (0, 2), (1, 2), (1, 3))
            cells = [1000 * statistics.median(pair[side][part] for pair in times) for side, part in columns]
            print(f"| {name} | {' | '.join(f'{cell:.0f}' for cell in cells)} |", flush=True)


if __name__ == "__main__":
    main()
