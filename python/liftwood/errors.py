"""What Liftwood raises and warns with."""


class LiftwoodError(ValueError):
    """Bad input: the message names the column and the value."""


class LiftwoodWarning(UserWarning):
    """The result stands, but something in the data deserves a look."""
