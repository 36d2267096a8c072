class Error(Exception):
    """Bad input, or work that could not be done. The message is the one that the command line gives."""

    __module__ = "quantlens"


class QuantlensWarning(UserWarning):
    """What the command line prints as a warning, or a result for which it exits with status 1."""

    __module__ = "quantlens"
