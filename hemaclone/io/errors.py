"""What a reader raises and warns, and the wording that its messages share."""


class InputError(ValueError):
    """A table cannot be used as it is. The message says where, why and what to do."""


class SetAsideWarning(UserWarning):
    """Part of a table was left out. `hemaclone.io.reading` gives the rows and the reasons."""
