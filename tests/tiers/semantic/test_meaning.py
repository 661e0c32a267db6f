"""The `semantic` extra, on the real sentence model."""

import time

from homes import QUESTION_SET, run

CAR = "the car trouble"


def alternator(asked):
    return asked["how much did the garage want for the alternator?"]


def test_meaning_finds_what_shares_no_word_and_spoils_nothing(home, asked):
    assert home.run("index", "--json").json["embedded"] > len(QUESTION_SET["conversation"])
    assert home.run("index", "--json").json["embedded"] == 0
    (hit, *_) = home.ask(CAR).hits
    assert (hit.session, "The alternator died" in hit.text) == (alternator(asked), True)
    missed = [q for q, session in asked.items() if [hit.session for hit in home.ask(q).hits][:1] != [session]]
    assert len(missed) <= 2, missed
    assert "answer" not in [home.ask(question).outcome for question in QUESTION_SET["never_came_up"]]

    home.write("recall.toml", "semantic = false\n")
    assert alternator(asked) not in [hit.session for hit in home.ask(CAR).hits]


def test_a_question_starts_the_embedding_and_does_not_wait_for_it(home, asked):
    assert alternator(asked) not in [hit.session for hit in home.ask(CAR).hits]
    deadline = time.monotonic() + 60
    while alternator(asked) not in [hit.session for hit in home.ask(CAR).hits]:
        assert time.monotonic() < deadline
        time.sleep(0.3)


def test_the_rails_hold_for_a_hit_by_meaning(home, asked, monkeypatch):
    said = "A pipe burst and the cellar is under water."
    group = home.session("2026-04-02 09:00", said, "Shut the valve.", platform="telegram", chat_type="group")
    home.run("index")
    (hit, *_) = home.ask("the basement flood").hits
    assert (hit.session, hit.quoted, "cellar" in hit.text) == (group, False, False)

    assert home.run("forget", group, "--yes").status == 0
    home.run("index")
    assert group not in [hit.session for hit in home.ask("the basement flood").hits]

    monkeypatch.setenv("HERMES_SESSION_KEY", "agent:main:telegram:dm:555")
    assert home.ask(CAR).hits == ()


def test_damaged_vectors_are_made_again(home, asked):
    home.run("index")
    home.write("recall/vectors.db", b"garbage" * 1000)
    home.run("index")
    assert home.ask(CAR).hits[0].session == alternator(asked)


def test_a_folder_with_no_model_is_named_and_words_still_answer(home, asked, tmp_path):
    home.run("index")
    home.write("recall.toml", f"semantic_model = '{tmp_path}'\n")
    assert "needs a sound tokenizer.json and model.onnx" in " ".join(home.ask(CAR).warnings)
    assert home.ask("how much did the garage want for the alternator?").hits[0].session == alternator(asked)


def test_the_last_time_is_the_latest_of_those_close_in_meaning_and_not_of_all(home, asked):
    latest = home.session("2026-03-01 09:00", "The alternator died on the way home, so we got towed.")
    home.run("index")
    assert home.ask("when did we last have car trouble?").hits[0].session == latest


def test_the_models_can_be_added_before_there_is_any_history(home, asked, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    assert (run("semantic", "--home", empty).status, list(empty.iterdir())) == (0, [])
