"""The desktop's clipboard, for terminals that ignore the escape sequence with which Textual copies."""

import os
import shutil
import subprocess
import sys


def copy_on_desktop(text: str) -> bool:
    programs = {
        ("pbcopy",): sys.platform == "darwin",
        ("wl-copy",): os.environ.get("WAYLAND_DISPLAY"),
        ("xclip", "-selection", "clipboard"): os.environ.get("DISPLAY"),
        ("xsel", "--clipboard", "--input"): os.environ.get("DISPLAY"),
    }
    for command in (command for command, fits in programs.items() if fits and shutil.which(command[0])):
        try:
            quiet = subprocess.DEVNULL
            subprocess.run(command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=2, check=True)
        except (OSError, subprocess.SubprocessError):
            continue
        return True
    return False
