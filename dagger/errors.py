"""The failures that users are told about in one message, without a traceback."""

RESUME_ME = 75  # the exit status EX_TEMPFAIL: the work is saved, and the command should be repeated


class DaggerError(Exception):
    """A failure whose message names the cause. `status` is the command's exit status."""

    status = 1


class InputError(DaggerError, ValueError):
    """A bad table, option or folder."""

    status = 2


class ExportWarning(UserWarning):
    """Exported code may read a column differently from `predict`."""


class UnseenValueWarning(UserWarning):
    """New rows have categories that the training table lacks."""
