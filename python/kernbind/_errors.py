"""What can go wrong."""


class Error(Exception):
    """Any failure in kernbind. The message names the cause and the fix."""


class UsageError(Error, ValueError):
    """The call is wrong: an unknown step or parameter, or settings that do not go together."""


class UnknownNameError(UsageError, KeyError):
    """Data or results hold nothing of that name."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class KernelError(Error):
    """A kernel does not parse or compile."""


class BindingError(Error, ValueError):
    """The data does not fit the kernel's bindings."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class DeviceError(Error):
    """The device is missing, is full, or failed."""


class CheckError(Error):
    """A run with `check=True` found a stray access, or a value that is not finite."""
