"""`recall import`: conversations from Hermes exports and other agents' logs, streamed into the home."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from recall_skill.writing.capture import capture
from tiers.home.location import Home
from tiers.rails import door
from tiers.rails.chats import Chat, strictest
from tiers.rails.errors import RecallError
from tiers.rails.masks import one_line
from tiers.sources.forms import read_any
from tiers.sources.hermes import chats_in
from tiers.sources.records import records

_CHAT_LIST = "sessions.json"
_DELEGATES = ("subagent", "curator")
_WARNINGS = 50


@dataclass(slots=True)
class Imported:
    new: int = 0
    extended: int = 0
    unchanged: int = 0
    left_out: int = 0  # forgotten, a delegate's, or with nothing said
    messages: int = 0
    other_files: int = 0
    warnings: list[str] = field(default_factory=list)


class Importer:
    def __init__(self, home: Home, progress: Callable[[int, int], None] | None = None) -> None:
        self.home, self.progress = home, progress or (lambda done, total: None)
        self.result = Imported()
        self._chats: dict[Path, dict[str, Chat]] = {}
        self._done = self._total = 0

    def paths(self, paths: Sequence[Path]) -> None:
        files = [(file, file == path) for path in paths for file in _files(path)]
        self._total = sum(file.stat().st_size for file, _ in files)
        for path, named in files:
            try:
                file = door.open_named(self.home, path)
            except OSError as error:
                if named:
                    instead = "; try `hermes sessions export - | recall import -`" * (path.name == "state.db")
                    raise RecallError(f"cannot read {path}: {door.reason(error)}{instead}") from None
                self._warn(f"{path} was not read: {door.reason(error)}")
                continue
            with file:
                self.stream(file, str(path), self._chats_beside(path), named=named)
            self._done += path.stat().st_size
            self.progress(self._done, self._total)

    def stream(self, file: BinaryIO, label: str, chats: dict[str, Chat] | None = None, *, named: bool = True) -> None:
        problems: list[str] = []
        name = Path(label).stem if chats is not None else ""
        transcripts = read_any(file, name, lambda problem: problems.append(problem) if len(problems) < 3 else None)
        if transcripts is None:
            if named:
                cause = f" ({'it ' * problems[0].startswith('is')}{problems[0]})" if problems else ""
                raise RecallError(f"{label} holds no Hermes, Claude Code or Codex conversation{cause}")
            self.result.other_files += 1
            return
        for transcript in transcripts:
            if not transcript.id:
                raise RecallError(f"{label} names no session; import the file by its path, whose name is the id")
            transcript.chat = strictest([transcript.chat, (chats or {}).get(transcript.id, Chat())])
            added, known = (0, False) if transcript.chat.platform in _DELEGATES else capture(self.home, transcript)
            kind = ("extended" if known else "new") if added else "unchanged" if known else "left_out"
            setattr(self.result, kind, getattr(self.result, kind) + 1)
            self.result.messages += added
            self._done += not self._total  # a pipe has no size, so its conversations are counted
            self.progress(self._done + (file.tell() if self._total else 0), self._total)
        for problem in problems:
            self._warn(f"{label} {problem}")

    def _chats_beside(self, path: Path) -> dict[str, Chat]:
        """An older gateway's transcripts say their chat type only in the `sessions.json` next to them."""
        if path.parent not in self._chats:
            chat_list, problems = path.with_name(_CHAT_LIST), list[str]()
            chats = self._chats[path.parent] = {}
            with door.reading(problems.append), door.open_named(self.home, chat_list) as file:
                for record in records(file, problems.append, growing=False):
                    chats.update(chats_in(record.value))
            if problems:
                self._warn(f"{chat_list} {problems[0]}; a chat whose type is unknown is treated as a group")
        return self._chats[path.parent]

    def _warn(self, warning: str) -> None:
        if len(self.result.warnings) < _WARNINGS:
            self.result.warnings.append(one_line(warning))


def _files(path: Path) -> Iterator[Path]:
    if path.is_fifo():
        raise RecallError(f"{path} is a pipe; send it to `recall import -` instead")
    if not path.is_dir():
        yield path
        return
    for file in sorted(path.rglob("*")):
        wanted = file.suffix.lower() in (".jsonl", ".json") and file.name != _CHAT_LIST
        if wanted and file.is_file() and not door.is_forbidden(str(file)):
            yield file
