"""Users' text on its way to a terminal."""


def printable_text(value: object) -> str:
    """With control characters spelt out, so that a label cannot move the cursor or recolour the screen."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))
