"""Errors that a user can act on. The command line prints them without a traceback."""


class ItemlakeError(Exception):
    """Base of every error that itemlake raises on purpose."""

    exit_status = 1


class BadInput(ItemlakeError):
    """A file, argument or setting is wrong. The message names it and the remedy."""

    exit_status = 2


class InsufficientData(ItemlakeError):
    """The data cannot support the analysis. In a job, the fit is recorded as skipped."""


class SetupError(ItemlakeError):
    """Something that the job needs is missing or cannot be reached."""


class Unreadable(BadInput):
    """A file is cut short, corrupt, past a limit or ambiguous. An ingest reports it and goes on with the others."""


class Busy(ItemlakeError):
    """Another job is writing to the lake. Trying again later will work."""
