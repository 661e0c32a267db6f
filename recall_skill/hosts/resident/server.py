"""The helper's life. It takes one question at a time, since each brings its own environment, folder and time zone."""

import contextlib
import contextvars
import marshal
import os
import select
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from counter import tickets
from recall_skill.hosts.resident import control, warm, wire
from recall_skill.hosts.resident.follower import Follower
from recall_skill.hosts.resident.parent import asking_parent
from tiers.home.location import Home
from tiers.home.settings import load_settings
from tiers.rails.errors import RecallError

IDLE_SECONDS = 30 * 60

Jobs = Mapping[str, Callable[[Any], Any]]

_TICK_SECONDS = 0.2
_CLIENT_SECONDS = 0.25  # for a command to send its question, or to take the answer
_STUCK_SECONDS = 120  # then the system ends this process, and the next question starts another


def serve(home: Home, jobs: Jobs, idle_seconds: float = IDLE_SECONDS) -> None:
    # One that is started in a sandbox could not count the questions of callers outside it.
    tempfile.TemporaryFile(dir=home.path).close()
    folder = wire.folder_for(str(home.path))
    with _sole_helper(folder) as alone, socket.socket(socket.AF_UNIX) as listener:
        if not alone:
            return
        signal.alarm(_STUCK_SECONDS)
        helper = _Helper(home, folder, jobs)
        if not helper.wanted():
            return
        helper.follower.warm_up()
        listener.bind(f"{folder}/socket")
        listener.listen(64)
        while helper.idle() < idle_seconds:
            signal.alarm(_STUCK_SECONDS)
            asked = select.select([listener], [], [], _TICK_SECONDS)[0]
            if not (helper.wanted() and os.path.exists(f"{folder}/socket")):
                return
            if asked:
                with listener.accept()[0] as connection, contextlib.suppress(OSError, ValueError, EOFError, TypeError):
                    helper.take(connection)
            else:
                helper.follower.work()


@contextlib.contextmanager
def _sole_helper(folder: str) -> Iterator[bool]:
    lock = None
    for _ in range(5):  # a command that looks for a helper holds the lock for a moment, and tidies up
        control.make_private(wire.base_folder())
        with contextlib.suppress(FileNotFoundError):
            control.make_private(folder)
            if (lock := control.claim(folder)) is not None:
                break
        time.sleep(0.02)
    if lock is None:
        yield False
        return
    signal.signal(signal.SIGTERM, lambda *_: _leave(folder, lock))
    try:
        control.clear(folder)
        with open(f"{folder}/pid", "w") as file:
            file.write(str(os.getpid()))
        yield True
    finally:
        _tidy(folder, lock)


def _tidy(folder: str, lock: int) -> None:
    with contextlib.suppress(OSError):
        if os.path.samestat(os.fstat(lock), os.stat(folder)):  # else it is a successor's
            control.clear(folder)
            os.rmdir(folder)


def _leave(folder: str, lock: int) -> None:
    """At once, even from within a job, which might catch an exception."""
    _tidy(folder, lock)
    os._exit(0)


class _Helper:
    def __init__(self, home: Home, folder: str, jobs: Jobs) -> None:
        self._home, self._folder, self._jobs = home, folder, jobs
        self._stamp, self._own = wire.install_stamp(), dict(os.environb)
        self._asked = time.monotonic()
        self.follower = Follower(home, f"{folder}/cookie")

    def idle(self) -> float:
        return time.monotonic() - self._asked

    def wanted(self) -> bool:
        """Settings that cannot be read end it too: the command then reports them by itself."""
        try:
            self.follower.settings = load_settings(self._home)
            same = wire.folder_for(str(self._home.path)) == self._folder and wire.install_stamp() == self._stamp
        except (RecallError, OSError):
            return False
        return same and self.follower.settings.resident

    def take(self, connection: socket.socket) -> None:
        connection.settimeout(_CLIENT_SECONDS)
        wire.require_same_user(connection)
        stamp, request = wire.receive(connection), wire.receive(connection)
        if stamp != self._stamp:
            wire.send(connection, b"")
            return
        wire.send(connection, wire.TAKEN)  # fails if the command has given up waiting
        question = marshal.loads(request)
        answer = self.follower.scanning if question is None else contextvars.Context().run(self._answer, *question)
        wire.send(connection, marshal.dumps(answer))

    def _answer(
        self, job: str, payload: Any, ticket: str, environment: dict[bytes, bytes], folder: str, parent: int
    ) -> Any:
        if environment.get(b"HOME") != self._own.get(b"HOME"):  # `~` in the settings would mean other folders
            return None
        tickets.hold(ticket)
        warm.lender.set(self.follower.lend)
        asking_parent.set(parent)
        try:
            os.chdir(folder)
            _become(environment)
            answer = self._jobs[job](payload)
        except (
            warm.Declined,
            Exception,
            SystemExit,
        ):  # the command will meet it again, and report it as it always does
            return None
        finally:
            os.chdir("/")
            # The time zone stays, because the index follows it and the next caller most likely has the same.
            zone = {b"TZ": environment[b"TZ"]} if b"TZ" in environment else {}
            _become({name: value for name, value in self._own.items() if name != b"TZ"} | zone)
        self._asked = time.monotonic()
        return answer


def _become(environment: dict[bytes, bytes]) -> None:
    for name in os.environb.keys() - environment.keys():
        del os.environb[name]
    os.environb.update((name, value) for name, value in environment.items() if name)
    time.tzset()
