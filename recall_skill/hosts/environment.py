"""Who runs this process, as the agent that started it says in the environment."""

import os

from recall_skill.caller import Caller
from recall_skill.hosts.hermes.identity import hermes_caller


def current_caller() -> Caller:
    return hermes_caller(os.environ)
