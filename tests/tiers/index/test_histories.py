"""Histories as they really grow and change."""

import json
import os
import time
from datetime import datetime, timedelta

import pytest
from homes import jsonl, messages, terminal, tool_use

from recall_skill import Recall
from tiers.home.location import find_home
from tiers.reader import Reader


def sessions(reply):
    return [hit.session for hit in reply.hits]


@pytest.mark.parametrize("question", ["pg_repack", "bloat reclaimed"])
def test_a_match_only_in_a_command_or_its_output(home, question):
    home.session("2026-04-01 09:00", "Water the plants.")
    session = home.session("2026-04-02 09:00", "Tidy up.", terminal("pg_repack -t orders", "bloat reclaimed: 4 GB"))
    assert sessions(home.ask(question)) == [session]


def test_the_asking_conversation_is_left_out(home, monkeypatch):
    earlier = home.session("2026-04-01 09:00", "The boiler needs a new valve.")
    asking = home.session("2026-04-22 09:00", "what did we do about the boiler valve?")
    home.episode("2026-04-22 09:00", "Asked about the boiler valve.", session=asking)
    monkeypatch.setenv("HERMES_SESSION_ID", asking)
    reply = home.ask("what did we do about the boiler valve?")
    assert (sessions(reply), reply.searched.sessions, reply.searched.episodes) == ([earlier], 1, 0)


def test_an_earlier_recall_and_its_retelling_do_not_beat_the_original(home):
    original = home.session("2026-04-01 09:00", "The boiler needs a new valve.", "Ordered one.")
    question = "what did we do about the boiler valve?"
    result = home.ask(question).to_dict()
    home.session("2026-04-10 09:00", question, tool_use("recall", {"question": question}, result), "A boiler valve.")
    home.session("2026-04-11 09:00", "Hello.\n\n<memory-context>\n- boiler valve\n</memory-context>")
    assert sessions(home.ask(question)) == [original]


@pytest.mark.parametrize("question", ["certificate", "certificate expiry", "/etc/ssl/site.pem"])
def test_one_conversation_comes_before_500_cron_runs(home, question):
    said = "The certificate at /etc/ssl/site.pem is near expiry, and I am not sure who renews it these days."
    real = home.session("2026-01-01 09:00", said, "I will find out.")
    for run in range(500):
        when = datetime(2026, 2, 1) + timedelta(hours=run)
        session = f"cron_check_{when:%Y%m%d_%H%M%S}"
        home.session(str(when), "Check certificate expiry of /etc/ssl/site.pem", "OK", session=session, platform="cron")
        if run % 5 == 0:
            home.episode(str(when), "Certificate expiry checked.", session=session)
    assert sessions(home.ask(question))[0] == real


def test_a_compaction_summary_does_not_outrank_the_real_turn(home):
    real = home.session("2026-04-01 09:00", "Move the queue to NATS.")
    home.session("2026-04-02 09:00", "[CONTEXT COMPACTION] " + "We chose to move the queue to NATS. " * 2000)
    assert sessions(home.ask("queue NATS")) == [real]


def test_one_session_in_three_forms_is_one_hit(home):
    turns = ("Prune the apple tree.", "In February.")
    session = home.session("2026-04-01 09:00", *turns)
    snapshot = {"session_id": session, "platform": "cli", "messages": messages(*turns)}
    home.write(f"sessions/session_{session}.json", json.dumps(snapshot, indent=2))
    home.write("sessions/export.jsonl", jsonl([{"id": session, "source": "cli", "messages": messages(*turns)}]))
    reply = home.ask("apple tree")
    assert (reply.outcome, [hit.source for hit in reply.hits]) == ("answer", [f"sessions/{session}.jsonl"])
    assert reply.searched.sessions == 1


def test_a_line_of_megabytes_keeps_the_budget(home):
    log = "worker idle\n" * 250_000 + "segfault in libzebra\n" + "worker idle\n" * 50_000
    home.session("2026-04-01 09:00", "Read the log.", terminal("cat log", log), "Upgrade the codec.")
    for question, expected in [("libzebra segfault", "segfault in libzebra"), ("codec", "Upgrade the codec.")]:
        (hit,) = home.ask(question, budget=1500).hits
        assert expected in hit.text
        assert len(hit.text) <= 1500


def test_a_running_process_sees_each_change_at_the_next_question(home):
    recall = Recall(home.path)
    session = home.session("2026-04-01 09:00", "Order lemons.")
    path = home.path / f"sessions/{session}.jsonl"
    os.utime(path.parent, (0, 0))
    assert sessions(recall.ask("lemons")) == [session]
    home.append(session, "And quinces.")
    assert sessions(recall.ask("quinces")) == [session]
    path.write_text(path.read_text().replace("lemons", "melons"))
    assert (sessions(recall.ask("lemons")), sessions(recall.ask("melons"))) == ([], [session])
    path.rename(path.with_name("renamed.jsonl"))
    assert sessions(recall.ask("melons")) == ["renamed"]
    path.with_name("renamed.jsonl").unlink()
    assert recall.ask("melons").outcome == "nothing"


def test_an_idle_conversation_in_a_large_home(home, monkeypatch):
    """Its old text is never shown; its new text is seen within a minute, and by a new process at once."""
    idle = [home.session(f"2020-01-0{day} 09:00", f"Order {fruit}.") for day, fruit in enumerate(["lemons", "figs"], 1)]
    active = home.session(str(datetime.now().replace(microsecond=0)), "Hello there.")
    for session in (*idle, active):
        os.utime(home.path / f"sessions/{session}.jsonl", (1e9, 1e9))
    for number in range(320):
        home.session("2021-01-01 09:00", "Filler.", session=f"filler{number}")
    os.utime(home.path / "sessions", (0, 0))
    recall = Recall(home.path)
    assert sessions(recall.ask("lemons")) == idle[:1]
    home.append(active, "Add dates.")
    assert sessions(recall.ask("add dates")) == [active]
    home.session("2020-01-01 09:00", "Order melons.")
    assert sessions(recall.ask("lemons")) == []
    home.append(idle[1], "And plums.")
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 59)
    assert sessions(recall.ask("plums")) == idle[1:]
    home.append(idle[1], "And pears.")
    assert sessions(home.ask("pears")) == idle[1:]


def test_a_long_conversation_is_one_hit_wherever_the_match_is(home):
    session = home.session("2026-04-01 09:00", *(f"Step {n} of the wombat{n // 500} plan." for n in range(1300)))
    home.append(session, "Finally, the platypus.")
    for question, line in [("step 7 wombat0", 9), ("platypus", 1302)]:
        assert [(hit.session, hit.line) for hit in home.ask(question).hits] == [(session, line)]


def test_what_was_replaced_leaves_the_index(home):
    for text in ("Oil the hinges.", "Paint the fence.", "Oil the hinges."):
        session = home.session("2026-04-01 09:00", text)
        home.write("episodes/2026-04-01.md", f"summary: {text}\n")
        assert [hit.session for hit in home.ask(text).hits] == [session]
    sizes = Reader(find_home(home.path)).read(lambda view: (view.passages.size, view.chunks.size, view.blocks.size))
    assert sizes == (1, 1, 1)
