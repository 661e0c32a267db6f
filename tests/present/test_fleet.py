"""`recall ask --all-profiles`."""

import shlex
import shutil

import pytest
from homes import HomeOnDisk, run


@pytest.fixture
def fleet(home):
    home.session("2026-04-10 09:00", "the zeppelin needs paint")
    HomeOnDisk(home.path / "profiles/ops").session("2026-04-15 14:30", "the zeppelin lands at dusk in Calais")
    HomeOnDisk(home.path / "profiles/idle")
    return home


def test_the_surest_profile_comes_first_and_each_hit_names_its_agent(fleet):
    reply = run("zeppelin lands at dusk", "--all-profiles", "--json").json
    assert (reply["outcome"], reply["hits"][0]["agent"], reply["warnings"]) == ("answer", "ops", [])
    assert reply["searched"] == {"episodes": 0, "sessions": 2, "first": "2026-04-10", "last": "2026-04-15"}
    assert {hit["agent"] for hit in run("zeppelin", "--all-profiles", "--json").json["hits"]} == {"default", "ops"}


def test_limit_and_budget_hold_over_the_whole_fleet(fleet):
    assert len(run("zeppelin", "--all-profiles", "--limit", 1, "--json").json["hits"]) == 1
    hits = run("zeppelin", "--all-profiles", "--budget", 40, "--json").json["hits"]
    assert len(hits) == 2
    assert sum(len(hit["text"]) for hit in hits) <= 40


def test_a_broken_profile_hides_no_other(fleet):
    fleet.write("profiles/idle/recall.toml", "[")
    status, out, err = run("Calais", "--all-profiles")
    assert (status, "(ops · L4 transcripts" in out) == (0, True)
    assert err.startswith("note: idle was not searched: ")


def test_each_hits_command_reaches_its_own_profile(fleet, tmp_path):
    elsewhere = shutil.copytree(fleet.path, tmp_path / "elsewhere")
    for flags, ending in (([], "-p ops"), (["--home", elsewhere], f"--home {elsewhere}/profiles/ops")):
        opener = run("Calais", "--all-profiles", *flags).out.splitlines()[-1]
        assert opener.endswith(ending)
        assert "lands at dusk" in run(*shlex.split(opener)[1:]).out


@pytest.mark.parametrize("command", ["zeppelin", "stats"])
def test_no_chat_may_reach_the_fleet_not_even_one_profiles_owner(fleet, monkeypatch, command):
    fleet.write("recall.toml", 'owners = ["telegram:77"]')
    monkeypatch.setenv("HERMES_SESSION_KEY", "agent:main:telegram:dm:77")
    status, out, err = run(command, "--all-profiles")
    assert (status, out, "only for the owner" in err) == (2, "", True)


def test_no_spelling_is_suggested_for_a_word_that_another_profile_answers(fleet):
    fleet.session("2026-04-11 09:00", "the hangar is full of dust")
    assert "did you mean “dust”" in run("zeppelin lands at dusk").err
    assert run("zeppelin lands at dusk", "--all-profiles").err == ""
