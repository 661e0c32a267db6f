"""Nothing is lost or doubled across a resume, a compaction, a failure or a crash of the real Hermes."""

import json
import os
import signal

import pytest
from homes import run_process
from real_hermes import Terminal, eventually
from scripted import Refusal, Use, use

STEP = ["terminal()", "-> terminal"]


def export_adds_nothing(hermes):
    export = hermes.run("sessions", "export", "-").stdout
    assert run_process("import", "-", "--json", "--home", hermes.home.path, input=export).json["messages"] == 0


def resumed(hermes, prompt, *steps):
    hermes.model.steps += steps
    assert steps[-1] in hermes.run("chat", "--resume", hermes.transcripts()[-1].stem, "-Q", "-q", prompt).stdout


def compacted(hermes, in_place):
    """One turn with a compaction in the middle. Returns what its transcript holds."""
    hermes.set_up(compression={"in_place": in_place, "protect_first_n": 0, "protect_last_n": 2, "target_ratio": 0.1})
    long = [use("terminal", command=f"seq {start} 8000") for start in range(5)]
    overflowing = Use("terminal", {"command": "echo last"}, prompt_tokens=120_000)
    hermes.once("List the numbers.", *long, overflowing, use("terminal", command="echo after"), "They are listed.")
    assert "[CONTEXT COMPACTION" in str(hermes.model.requests[-1])
    first = ["List the numbers.", *STEP * 7, "They are listed."]
    hermes.conversations_become(*([first] if in_place else [first, []]))
    return first


@pytest.mark.parametrize("in_place", [True, False], ids=["in place", "under a new id"])
def test_a_compaction_in_the_middle_of_a_turn_and_then_a_resume(hermes, in_place):
    first = compacted(hermes, in_place)
    assert hermes.transcripts()[0].read_text().count("\\n7999\\") == 5  # whole, not as the compaction left them

    resumed(hermes, "ok", "Anything else?")
    hermes.conversations_become(
        *([[*first, "ok", "Anything else?"]] if in_place else [first, ["ok", "Anything else?"]])
    )
    export_adds_nothing(hermes)
    assert hermes.complaints() == []


@pytest.mark.parametrize("in_place", [True, False], ids=["in place", "under a new id"])
def test_the_export_of_a_compacted_conversation_gives_each_turn_that_it_holds_once(hermes, in_place, tmp_path):
    compacted(hermes, in_place)
    export, empty = hermes.run("sessions", "export", "-").stdout, tmp_path / "empty"
    result = run_process("import", "-", "--json", "--home", empty, input=export).json
    held = [message for line in export.splitlines() for message in json.loads(line)["messages"]]
    stored = [json.loads(line) for path in empty.glob("sessions/*") for line in path.read_text().splitlines()]
    results = [[row["tool_call_id"] for row in rows if row["role"] == "tool"] for rows in (held, stored)]
    assert sorted(set(results[0])) == sorted(results[1])
    for words in ("List the numbers.", "They are listed."):
        assert [row.get("content") for row in stored].count(words) == any(row["content"] == words for row in held)
    assert ["lacks the compacted turns" in warning for warning in result["warnings"]] == [True] * in_place
    assert (len(results[1]) < 7) == in_place
    export_adds_nothing(hermes)


def test_a_conversation_goes_on_being_captured_after_its_part_before_a_compaction_is_forgotten(hermes):
    compacted(hermes, in_place=False)
    parent, child = hermes.transcripts()
    assert hermes.home.run("forget", parent.stem, "--yes").status == 0
    resumed(hermes, "The boiler needs a new valve.", "I will order one.")
    hermes.conversations_become(["The boiler needs a new valve.", "I will order one."])
    assert [hit.session for hit in hermes.home.ask("boiler valve", now=None).hits] == [child.stem]
    assert hermes.home.ask("list the numbers", now=None).hits == ()


def test_a_kill_in_the_middle_of_a_turn_keeps_its_finished_steps_and_a_resume_adds_them_once(hermes):
    hermes.set_up(sessions={"write_json_snapshots": True})

    def kill():
        hermes.conversations_become(["Migrate the database.", *STEP])
        hermes.rows_become(("none", 0, 0))
        os.kill(process.pid, signal.SIGKILL)
        return "Never heard."

    hermes.model.steps += [use("terminal", command="echo migrated"), kill]
    process = hermes.start("-z", "Migrate the database.")
    assert process.wait(120) == -signal.SIGKILL
    resumed(hermes, "Did it work?", "It did.")
    hermes.conversations_become(["Migrate the database.", *STEP, "Did it work?", "It did."])
    (snapshot,) = (hermes.home.path / "sessions").glob("session_*.json")
    assert "written_by" not in snapshot.read_text()
    assert len(hermes.home.ask("migrate the database", now=None).hits) == 1


def test_a_refused_turn_an_interrupted_one_a_repeated_one_and_the_background_review(hermes):
    hermes.set_up(memory={"nudge_interval": 5})
    terminal = Terminal(hermes)
    terminal.say("ok", "Fine.")
    hermes.model.steps.append(Refusal(400))
    terminal.type("ok", until="Error")
    wanted = ["ok", "Fine.", "ok"]
    hermes.conversations_become(wanted)
    terminal.say("ok", "Fine.")
    hermes.conversations_become(wanted := [*wanted, "ok", "Fine."])

    started = hermes.home.path / "started"
    hermes.model.steps.append(use("terminal", command=f"touch {started}; sleep 60"))
    terminal.type("Wait a minute.")
    assert eventually(started.exists)
    terminal.interrupt()
    hermes.conversations_become(wanted := [*wanted, "Wait a minute.", *STEP, "Operation interrupted."])

    terminal.say("Go on without waiting.", "Going on.")
    assert eventually(lambda: len(hermes.model.requests) == 6)  # the review, which reuses the session's id
    terminal.say("That is all.", "Goodbye then.")
    terminal.quit()
    hermes.conversations_become([*wanted, "Go on without waiting.", "Going on.", "That is all.", "Goodbye then."])
    assert len(hermes.prefetch_rows()) == 6
    export_adds_nothing(hermes)
