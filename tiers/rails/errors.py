"""The one error that users see."""

OUT_OF_MEMORY = "there is not enough memory for this; free some and try again"


class RecallError(Exception):
    """Bad input or a broken set-up. The message is one line that names the cause."""

    def __init__(self, message: str) -> None:
        from tiers.rails.masks import one_line

        super().__init__(one_line(message))
