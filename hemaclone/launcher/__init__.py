"""The work behind the commands of ``hemaclone``, which `cli` declares."""


class LauncherError(Exception):
    """A command cannot go on. The message is written for the user, and is all that they see."""
