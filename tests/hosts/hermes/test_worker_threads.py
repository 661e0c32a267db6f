"""Later releases of Hermes call each hook on a worker thread, whose stack does not lead to the agent."""

from real_hermes import Terminal, eventually
from scripted import use

# A second plugin, which makes the real Hermes call every hook as those releases do.
ON_THREADS = """
import contextvars, pathlib
from concurrent.futures import ThreadPoolExecutor
from hermes_cli.plugins import PluginManager

def register(ctx):
    inline = PluginManager.invoke_hook

    def on_a_thread(self, name, **given):
        pathlib.Path(__file__).with_name(name).touch()
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(contextvars.copy_context().run, inline, self, name, **given).result()

    PluginManager.invoke_hook = on_a_thread
"""


def test_a_whole_turn_an_interrupted_one_and_their_rows_are_kept_once(hermes):
    hermes.home.write("plugins/threads/__init__.py", ON_THREADS)
    hermes.home.write("plugins/threads/plugin.yaml", "name: threads\n")
    hermes.set_up(plugins={"enabled": ["threads"]})
    terminal, started = Terminal(hermes), hermes.home.path / "started"
    step = ["terminal()", "-> terminal"]
    terminal.say("Count to three.", use("terminal", command="seq 3"), "Counted.")
    assert (hermes.home.path / "plugins/threads/post_tool_call").exists()

    hermes.model.steps.append(use("terminal", command=f"echo half way; touch {started}; sleep 60"))
    terminal.type("Wait a minute.")
    assert eventually(started.exists)
    terminal.interrupt()
    wanted = ["Count to three.", *step, "Counted.", "Wait a minute.", *step, "Operation interrupted."]
    hermes.conversations_become(wanted)
    assert hermes.transcripts()[0].read_text().count("half way") == 2  # the command, and what it printed

    terminal.say("Go on without waiting.", "Going on.")
    terminal.quit()
    hermes.conversations_become([*wanted, "Go on without waiting.", "Going on."])
    hermes.rows_become(*[("none", 0, 0)] * 3)
    assert hermes.complaints() == []
