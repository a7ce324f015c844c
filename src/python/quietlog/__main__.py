"""Implements `python -m quietlog`."""

import os
import sys
from typing import List

from quietlog import _command

USAGE = """\
Usage: python -m quietlog [FLAG...] SCRIPT [ARGUMENT...]
       python -m quietlog [FLAG...] -m MODULE [ARGUMENT...]
       python -m quietlog COMMAND [ARGUMENT...]

The first two are `quietlog run` with this interpreter; `python -m quietlog run --help` lists the flags.
The command `kernel` installs a Jupyter kernel; `python -m quietlog help` lists the others.
"""


def interpreter_options() -> List[str]:
    """Returns the options before `-m quietlog`, which may also be spelled `-mquietlog` or `-um quietlog`."""
    words = _command.interpreter_arguments()
    *options, last = words[: len(words) - len(sys.argv[1:])]
    if last == "quietlog":
        last = options.pop() + last
    letters = last.partition("m")[0]
    return options if letters == "-" else [*options, letters]


def main(words: List[str]) -> None:
    if not words:
        sys.stderr.write(USAGE)
        sys.exit(2)
    if words[0] in ("-h", "--help"):
        sys.stdout.write(USAGE)
    elif words[0] == "kernel":
        from quietlog import _kernelspec

        _kernelspec.install(words[1:])
    elif words[0].isalpha() and not os.path.isfile(words[0]) and not os.path.isfile(f"{words[0]}/__main__.py"):
        _command.exec_command(words)
    else:
        flags, rest = _command.split_flags(words)
        _command.exec_command(["run", *flags, "--", sys.executable, *interpreter_options(), *rest])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except RuntimeError as error:
        sys.exit(f"quietlog: {error}")
