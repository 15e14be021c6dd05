"""The errors that users are meant to read. The command line prints them without a traceback."""


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class LimitError(InputError):
    """The work would pass a stated limit. The message names the limit and the ways out."""
