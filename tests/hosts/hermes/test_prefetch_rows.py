"""One row for each turn, whichever memory provider is active."""

import json

from real_hermes import Terminal, eventually
from scripted import Refusal, use


def test_without_a_provider_a_turn_is_none_and_a_delegate_has_no_row_or_transcript(hermes):
    hermes.set_up()
    typed = "Count the files. <memory-context>\n- typed by hand\n</memory-context>"
    hermes.once(typed, use("delegate_task", goal="Count them"), "The child counted three.", "There are three.")
    assert len(hermes.model.requests) == 3
    hermes.rows_become(("none", 0, 0))
    hermes.once("thanks", "Any time.")
    hermes.rows_become(("none", 0, 0), ("none", 0, 1))
    wanted = [["Count the files.", "delegate_task()", "-> delegate_task", "There are three."], ["thanks", "Any time."]]
    hermes.conversations_become(*wanted)


def test_a_one_shot_run_that_the_model_refuses_has_its_row(hermes):
    hermes.set_up()
    hermes.once("What is on the roadmap?", Refusal(400))
    hermes.rows_become(("none", 0, 0))


def test_a_profile_files_under_its_own_name_whatever_the_launcher_is_called(hermes):
    other = hermes.set_up(profile="other")
    hermes.variables["HERMES_PROFILE"] = "launcher"
    hermes.once("What is on the roadmap?", "Nothing yet.", flags=["-p", "other"])
    assert eventually(lambda: other.events("agent, provider"), [("other", "none")]) == [("other", "none")]
    assert not (hermes.home.path / "memory_recall.db").exists()
    stats = hermes.run("-p", "other", "recall", "stats", "--json")
    assert (stats.returncode, json.loads(stats.stdout)["by_agent"]) == (0, {"other": {"reads": 1, "with_results": 0}})
    assert hermes.run("-p", "other", "recall", "zeppelin", "moorings").returncode == 1


def test_holographic_counts_its_stored_fact(hermes):
    home = hermes.set_up(memory={"provider": "holographic"})
    terminal = Terminal(hermes)
    terminal.say("Remember this.", use("fact_store", action="add", content="The deploy window is Thursday"), "Stored.")
    hermes.rows_become(("holographic", 0, 0))
    assert "recalls_with_results: 0" in home.run("stats").out
    terminal.say("deploy window", "On Thursday.")
    assert "The deploy window is Thursday" in hermes.model.last("user")
    hermes.rows_become(("holographic", 0, 0), ("holographic", 1, 0))
    assert "recalls_with_results: 1" in home.run("stats").out
    # The block of the turn before is sent again, and is not this turn's.
    terminal.say("zeppelin moorings", "None here.")
    hermes.rows_become(("holographic", 0, 0), ("holographic", 1, 0), ("holographic", 0, 0))
    assert eventually(lambda: hermes.conversations()[0][-1] == "None here.")
    assert hermes.conversations()[0][4:] == ["deploy window", "On Thursday.", "zeppelin moorings", "None here."]


def test_mem0_is_counted_beside_recalls_own_prefetch(hermes):
    home = hermes.set_up("--prefetch", memory={"provider": "mem0"})
    hermes.lift_time_limits()
    home.write("mem0.json", json.dumps({"host": hermes.model.url}))
    home.session("2026-04-15T10:00", "The staging proxy listens on port 8443.", "Noted.")
    assert home.run("index").status == 0
    hermes.model.facts = ["Prefers short answers", "Runs the staging cluster"]
    hermes.once("Which port does the staging proxy listen on?", "8443.")
    assert "- Runs the staging cluster" in hermes.model.last("user")
    assert "listens on port 8443" in hermes.model.last("user")
    hermes.rows_become(("recall", 1, 0), ("mem0", 2, 0))
    wanted = ["Which port does the staging proxy listen on?", "8443."]
    assert eventually(lambda: hermes.conversations()[1:], [wanted]) == [wanted]


def test_hindsight_is_counted_a_turn_late(hermes):
    home = hermes.set_up(memory={"provider": "hindsight"})
    home.write("hindsight/config.json", json.dumps({"mode": "local_external", "api_url": hermes.model.url}))
    hermes.model.facts = ["Prefers short answers", "Runs the staging cluster", "Works in Lisbon"]
    terminal = Terminal(hermes)
    terminal.say("What do you know about me?", "Not much.")
    assert eventually(lambda: hermes.model.searches)
    hermes.rows_become(("hindsight", 0, 0))
    terminal.say("Where do I work?", "In Portugal.")
    assert "- Works in Lisbon" in hermes.model.last("user")
    hermes.rows_become(("hindsight", 0, 0), ("hindsight", 3, 0))
