"""Carrying a plan out, and taking it back. One file that is refused does not stop the others."""

import contextlib
import os
import shutil
from collections.abc import Sequence

from recall_skill.hosts.agents import plan
from recall_skill.hosts.agents.changes import Change, HermesPlugin, Outcome, made, record_of, undone
from recall_skill.hosts.agents.ledger import Ledger, Record
from recall_skill.hosts.resident import control
from tiers.home import disk
from tiers.home.location import Home

_LOCK_SECONDS = 60
_SCAFFOLDING = {"recall", ".recall.lock", ".recall.sync.lock"}  # what a home holds before it holds anything


def carry_out(home: Home, changes: Sequence[Change]) -> list[Outcome]:
    new = Ledger(home)
    new.will_create(home.path)
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _one_at_a_time(home):
        ledger = Ledger(home)
        ledger.created = list(dict.fromkeys([*ledger.created, *new.created]))
        return [made(change, ledger) for change in changes]


def take_back(home: Home, only: Sequence[str], *, dry_run: bool) -> list[Outcome]:
    """What was there to take back, in the order in which it was made."""
    writes = home.path.is_dir() and not dry_run
    with _one_at_a_time(home) if writes else contextlib.nullcontext():
        ledger = Ledger(home)
        ledger.records = [*_unrecorded(home, ledger), *ledger.records]
        rest = only and any(one.platform not in ("", *only) for one in ledger.records)
        chosen = [one for one in ledger.records if one.platform in only or not (only if one.platform else rest)]
        outcomes = [undone(record, ledger, dry_run=dry_run) for record in reversed(chosen)]
        ledger.records = [record for record in ledger.records if record.depth >= 0]
        if not dry_run:
            ledger.remove_empty_folders()
        if writes:
            ledger.save()
            control.stop(home)
    if writes and str(home.path) in ledger.created and _SCAFFOLDING.issuperset(os.listdir(home.path)):
        shutil.rmtree(home.path)
        ledger.remove_empty_folders()
    return [outcome for outcome in reversed(outcomes) if outcome.state != "in place"]


def _unrecorded(home: Home, ledger: Ledger) -> list[Record]:
    """If the ledger is gone, perhaps with the home, what runs recall for this home is still taken out."""
    changes = [] if ledger.records else [change for part in plan.parts(home, ()) for change in part.changes]
    return [record_of(one, -1) for one in changes if one.kind != "logs" and not isinstance(one, HermesPlugin)]


def _one_at_a_time(home: Home) -> contextlib.AbstractContextManager[None]:
    (home.path / "recall").mkdir(mode=0o700, exist_ok=True)
    return disk.locked(home.path / "recall/setup.lock", _LOCK_SECONDS)
