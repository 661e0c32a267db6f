"""The systems that recall is compared with, each as a function from a home to an `Ask`."""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

from recall_skill.question.stop_words import STOP_WORDS


def reply_of(found):
    """None of the peers has a gate, so only the ranking columns mean anything."""
    hits = [{"session": session, "date": None, "text": text} for session, text in found]
    return {"outcome": "candidates", "confidence": 0.0, "hits": hits}


def literal_grep(home):
    """`grep -i -F` for the whole question, newest file first."""
    files = {path.stem: path.read_text("utf-8").splitlines() for path in sorted(home.glob("sessions/*"), reverse=True)}

    def ask(question, now):
        wanted = question.lower()
        found = (
            (session, "\n".join(line for line in lines if wanted in line.lower())) for session, lines in files.items()
        )
        return reply_of([(session, text) for session, text in found if text][:5])

    return ask


def served(venv, script, home, phrase=str):
    """A peer that runs in an environment of its own, with a scratch folder for a home directory."""
    scratch = tempfile.TemporaryDirectory()
    private = {"HOME": scratch.name, "HERMES_HOME": scratch.name, "ANONYMIZED_TELEMETRY": "False"}
    private["HF_HOME"] = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
    command = [Path(venv, "bin", "python"), "-P", Path(__file__).with_name(script), home]
    child = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | private
    )
    if not child.stdout.readline():
        raise RuntimeError(f"{script} did not start")

    def ask(question, now, keep=scratch):
        print(json.dumps(phrase(question)), file=child.stdin, flush=True)
        return reply_of(json.loads(child.stdout.readline()))

    return ask


def session_search(venv, home):
    """At its best: the question's keywords joined by OR, and tool output searched too."""

    def keywords(question):
        return " OR ".join(word for word in re.findall(r"[^\W_]+", question.lower()) if word not in STOP_WORDS)

    return served(venv, "hermes_peer.py", home, keywords)


def mempalace(venv, home):
    return served(venv, "mempalace_peer.py", home)
