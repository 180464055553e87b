"""What keysieve raises."""

import errno
import re
from typing import NoReturn

# Quoted text is the user's own, and stays as it is.
_QUOTE_OR_FLAG = re.compile(
    r'"(?:\\.|[^"\\])*"|(?<![\w-])--(?P<name>[a-z][a-z-]*)'
    r"(?: (?P<value>\d+[KMGT]|UTF-\w+|cpu|gpu|none|double|backslash|counter)\b)?"
)


class Error(Exception):
    """A job or a call has failed, and has left no part of a file."""

    _cli_message = ""  # the same message, with flags in place of keywords


class UsageError(Error, ValueError):
    """The options are wrong, whatever the input holds."""


class MemoryCapError(Error):
    """The same call may succeed if it is allowed more memory."""


class FileError(Error, OSError):
    """The system has refused something; `errno` says why."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or a directory is not there."""


def _spell_as_keyword(match: re.Match[str]) -> str:
    name, value = match["name"], match["value"]
    if name is None:
        return match[0]
    if name == "no-header":
        return "header=False"
    keyword = "except_" if name == "except" else name.replace("-", "_")
    return f"{keyword}={value!r}" if value else f"`{keyword}`"


def fail(kind: str, message: bytes, code: int) -> NoReturn:
    cli_message = message.decode(errors="backslashreplace")
    text = _QUOTE_OR_FLAG.sub(_spell_as_keyword, cli_message)
    error: Error
    if kind == "system":
        error = (MissingFileError if code == errno.ENOENT else FileError)(text)
        error.errno = code
    else:
        error = {"usage": UsageError, "memory": MemoryCapError}.get(kind, Error)(text)
    error._cli_message = cli_message
    raise error
