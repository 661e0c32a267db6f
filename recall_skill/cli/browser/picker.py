"""A small list to pick from, narrowed by typing."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Generic, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from recall_skill.cli.browser.widgets import Choices, Line, Typing

T = TypeVar("T")


class Picker(ModalScreen[T], Generic[T]):
    DEFAULT_CSS = """
    Picker { align: center middle; }
    Picker > Vertical { width: 60; max-width: 100%; height: 14; max-height: 100%; border: round ansi_cyan; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("escape", "dismiss"),
    ]

    def __init__(
        self, title: str, options: Mapping[str, T], made_of: Callable[[str], Mapping[str, T]] = lambda typed: {}
    ) -> None:
        """`made_of` gives further options for what is typed, such as a date."""
        super().__init__()
        self._heading, self._options, self._made_of = title, options, made_of
        self._shown: list[T] = []
        self._choices = Choices("options")

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Line(Text(self._heading, "bold"))
            yield Typing("Type to narrow, Enter to pick, Esc to go back")
            yield self._choices

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value.strip())
        event.stop()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if self._shown:
            self.dismiss(self._shown[self._choices.chosen])

    def on_choices_clicked(self, event: Choices.Clicked) -> None:
        event.stop()
        self.dismiss(self._shown[event.number])

    def action_move(self, by: int) -> None:
        self._choices.choose(self._choices.chosen + by)

    def _narrow(self, typed: str) -> None:
        fitting = {label: value for label, value in self._options.items() if typed.lower() in label.lower()}
        fitting |= self._made_of(typed) if typed else {}
        self._shown = list(fitting.values())
        self._choices.show([Text(label) for label in fitting])
        self._choices.choose(0)
