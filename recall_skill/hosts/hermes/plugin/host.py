"""Everything that the plugin reads from Hermes's own modules."""

import contextvars
import importlib
import importlib.util
import os
import sys
import tomllib
from pathlib import Path
from typing import Any

VARIABLES = [f"HERMES_SESSION_{name}" for name in ("PLATFORM", "CHAT_ID", "KEY", "USER_ID", "ID")]
_NOBODY = {"HERMES_SESSION_PLATFORM": "unknown"}  # a chat that no conversation belongs to

_sender: contextvars.ContextVar[dict[str, str] | None] = contextvars.ContextVar("recall_sender", default=None)


def home() -> Path:
    """Asked each time: one gateway process can serve several profiles."""
    return Path(_find("hermes_constants", "get_hermes_home")())


def variables() -> dict[str, str]:
    """Who the current turn is with. In a gateway, a thread that was told nothing may see nothing."""
    read = _find("gateway.session_context", "get_session_env") or os.environ.get
    found = {name: read(name, None) for name in VARIABLES}
    if is_gateway() and found["HERMES_SESSION_PLATFORM"] is None:
        return dict(_NOBODY)
    return {name: str(value) for name, value in found.items() if value}


def note_sender(event: Any = None, **_: Any) -> None:
    """The gateway runs slash commands before it sets the session's variables, so they are kept here."""
    _sender.set(None)
    source = event.source
    platform, chat = source.platform.value, str(source.chat_id or "")
    values = (platform, chat, f"agent:main:{platform}:{source.chat_type}:{chat}", str(source.user_id or ""))
    _sender.set(dict(zip(VARIABLES, values, strict=False)))


def slash_audience() -> dict[str, str]:
    return (_sender.get() or dict(_NOBODY)) if is_gateway() else variables()


def is_gateway() -> bool:
    """Other commands import the gateway's module too, but only a gateway has a runner in it."""
    module = sys.modules.get("gateway.run")
    runner = getattr(module, "_gateway_runner_ref", None)
    return runner() is not None if runner else module is not None


def is_background_review() -> bool:
    origin = _find("tools.skill_provenance", "get_current_write_origin")
    return bool(origin) and origin() == "background_review"


def has_memory(platform: str) -> bool:
    return platform not in ("subagent", "cron", "curator") and os.environ.get("HERMES_IGNORE_RULES") != "1"


def folder(platform: str) -> str:
    """Where the work is done, by Hermes's own rule: only a terminal with a local shell has such a place."""
    if platform != "cli" or os.environ.get("TERMINAL_ENV", "").strip().lower() not in ("", "local"):
        return ""
    try:
        return os.getcwd()
    except OSError:
        return ""


def prefetch_is_on() -> bool:
    try:
        return tomllib.loads((home() / "recall.toml").read_text("utf-8-sig")).get("prefetch") is True
    except (OSError, ValueError):
        return False


def is_trivial(prompt: str) -> bool | None:
    """The host's own judgement, in releases that have one."""
    judge = _find("agent.memory_provider", "is_trivial_prompt")
    return bool(judge(prompt)) if judge else None


def provider() -> str:
    load = _find("hermes_cli.config", "load_config_readonly") or _find("hermes_cli.config", "load_config")
    return str((load().get("memory") or {}).get("provider") or "").strip()


def counts_for_itself() -> bool:
    return importlib.util.find_spec("agent.memory_recall_log") is not None


def _find(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None
