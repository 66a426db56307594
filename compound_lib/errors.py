"""Problems that are the user's to fix, and are shown without a traceback."""


class InputError(ValueError):
    """A file, name or parameter cannot be used. The message says which, and why."""


class UnavailableError(InputError):
    """A file is neither on disk nor reachable."""


class DataWarning(UserWarning):
    """The work goes on, but the user should know."""
