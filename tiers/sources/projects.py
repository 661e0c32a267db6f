"""The project that a folder belongs to: its repository's name, or else its own."""

import os
import re

_HOMES = frozenset({"home", "users"})
# Folders that hold projects, and so name none.
_CONTAINERS = frozenset(
    """code src source sources dev development developer work workspace workspaces projects project repos repo git
    github documents desktop downloads sites www srv opt var usr local tmp mnt root go apps""".split()
)
# Folders inside a project, wherever they stand; and those that are taken for such only at the end of a path.
_INNER = frozenset("apps packages crates src lib libs tests test docs scripts services modules cmd pkg".split())
_PARTS = frozenset("api app backend cli client frontend server ui web".split())
_WORKTREES = r"(?i)(.*?)[._-]*worktrees?"
_CONFIG_BYTES = 1 << 16


def project_of(cwd: str, remote: str = "") -> str:
    """The same for a repository's worktrees and subfolders, also when they are gone or on another machine."""
    parts = [part for part in re.split(r"[\\/]+", cwd) if part not in ("", ".")]
    here = os.path.isabs(cwd) and os.path.isdir(cwd)
    on_disk = _on_disk(cwd) if os.path.isabs(cwd) else ""
    if here and on_disk:
        return on_disk
    return _named_by(remote) or on_disk or _by_worktree(parts) or _by_layout(parts, here)


def is_absolute(path: str) -> bool:
    """On any system, since logs come from all of them."""
    return path.startswith(("/", "~")) or path[1:3] in (":/", ":\\")


def checkout_of(cwd: str) -> str:
    """The top folder of the repository or worktree that this one is in, if it is on this machine."""
    folder, home = os.path.normpath(cwd), os.path.expanduser("~")
    # A repository of dotfiles in the user's home does not make one project of everything below it.
    while folder != home and folder != (parent := os.path.dirname(folder)):
        if os.path.exists(os.path.join(folder, ".git")):
            return folder
        folder = parent
    return ""


def _on_disk(cwd: str) -> str:
    return _repository(os.path.join(folder, ".git")) if (folder := checkout_of(cwd)) else ""


def _repository(marker: str) -> str:
    git = marker
    if pointer := re.match(r"gitdir: *(.+)", _small_file(marker)):
        git = os.path.normpath(os.path.join(os.path.dirname(marker), pointer[1].strip()))
        if os.path.basename(os.path.dirname(git)) == "worktrees":
            git = os.path.dirname(os.path.dirname(git))
    origin = re.search(r'\[remote "origin"\][^\[]*?\burl *= *(.+)', _small_file(os.path.join(git, "config")))
    folder, name = os.path.split(git)
    return _named_by(origin[1] if origin else "") or (
        os.path.basename(folder) if name.startswith(".") else name.removesuffix(".git")
    )


def _small_file(path: str) -> str:
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(_CONFIG_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        pass
    return ""


def _named_by(remote: str) -> str:
    address = re.split(r"[?#]", remote.strip())[0].rstrip("/\\").removesuffix(".git").rstrip("/\\")
    name = re.split(r"[/\\:]", address)[-1]
    return name if re.fullmatch(r"\.?\w[\w. -]*", name) else ""


def _by_worktree(parts: list[str]) -> str:
    """The places where agents and their front ends keep worktrees."""
    for place, part in enumerate(parts):
        above, below = parts[:place], parts[place + 1 :]
        owner = above[-1].lower() if above else ""
        if part == "workspaces" and owner == "conductor" and below:
            return below[0]
        if part == ".conductor" and above:
            return above[-1]
        if "worktree" in part.lower() and below and (named := re.fullmatch(_WORKTREES, part)):
            if named[1] and not part.startswith("."):
                return named[1]
            if owner == ".codex":
                return below[:2][-1]
            above = above[:-1] if owner.startswith(".") else above
            return above[-1] if _may_be_project(above) else below[0]
    return ""


def _by_layout(parts: list[str], here: bool) -> str:
    for place, part in enumerate(parts):
        if part in ("github.com", "gitlab.com", "bitbucket.org") and len(parts) > place + 2:
            return parts[place + 2]
        inner = part in _INNER and (not here or place >= len(parts) - 2)
        if (inner or (part in _PARTS and not here and place == len(parts) - 1)) and _may_be_project(parts[:place]):
            return parts[place - 1]
    return parts[-1] if parts and not parts[-1].endswith(":") else ""


def _may_be_project(parts: list[str]) -> bool:
    """Not the root, a drive, someone's home, or a folder of projects."""
    if not parts or len(parts[-1].rstrip(":")) < 2 or parts[-1].lower() in _CONTAINERS | _HOMES:
        return False
    return len(parts) < 2 or parts[-2].lower() not in _HOMES
