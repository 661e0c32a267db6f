"""recall as a prefetch, in the real Hermes."""

from real_hermes import Terminal

QUESTION = "Which port does the staging proxy listen on?"


def test_an_answer_is_injected_once_in_a_conversation_even_across_a_resume(hermes):
    home = hermes.set_up("--prefetch")
    hermes.lift_time_limits()
    home.session("2026-04-15T10:00", "The staging proxy listens on port 8443.", "Noted.")
    assert home.run("index").status == 0

    def injected():
        return hermes.model.last("user").partition("\n\n")[2]

    terminal = Terminal(hermes)
    terminal.say(QUESTION, "Reply one.")
    assert injected().startswith("<recalled-history>")
    assert "On 2026-04-15" in injected()
    rows = [("recall", 1, 0)]
    for prompt, row in ((QUESTION, ("recall", 0, 0)), ("thanks", ("none", 0, 1))):
        hermes.rows_become(*rows)
        terminal.say(prompt, "Another reply.")
        assert injected() == ""
        rows.append(row)
    terminal.quit()

    hermes.model.steps.append("Reply four.")
    hermes.run("chat", "--resume", hermes.transcripts()[-1].stem, "-Q", "-q", QUESTION)
    assert hermes.model.last("user") == QUESTION
    hermes.rows_become(*rows, ("recall", 0, 0))
    assert "8443" not in hermes.transcripts()[-1].read_text()
    assert hermes.complaints() == []
