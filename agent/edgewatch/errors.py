"""The errors that users are meant to read. Each message names the place, the cause and the way out."""


class EdgewatchError(Exception):
    """The job could not be done. The command line prints the message and exits with 1."""


class InputError(EdgewatchError, ValueError):
    """A file, array, setting or request is wrong. The command line prints the message and exits with 2."""
