"""Within the helper, the parent of the process that asks: an agent is known by it. Elsewhere 0."""

from contextvars import ContextVar

asking_parent = ContextVar("asking_parent", default=0)
