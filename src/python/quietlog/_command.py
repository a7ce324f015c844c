"""Finds and runs the `quietlog` command that was installed with this package."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import Dict, List, Mapping, NamedTuple, NoReturn, Sequence, Tuple, Union

_Value = Union[str, int, "os.PathLike[str]"]
FlagValue = Union[_Value, Sequence[_Value], None]


class Flag(NamedTuple):
    takes_value: bool
    repeats: bool


def path() -> str:
    """Installers put the package in PREFIX/lib/python3.X/site-packages, and the command in PREFIX/bin."""
    # An editable install leaves the package in the checkout.
    for prefix in (*list(Path(os.path.abspath(__file__)).parents)[4:5], Path(sys.prefix)):
        if (prefix / "bin/quietlog").is_file():
            return str(prefix / "bin/quietlog")
    raise RuntimeError(
        f"the quietlog command is not installed with {Path(__file__).parent}; reinstall the package, without --target"
    )


def flags() -> Dict[str, Flag]:
    """Parses the flags of `quietlog run` from its help, so that this package needs no list of its own."""
    help_text = subprocess.check_output([path(), "run", "--help"]).decode()
    return {
        name: Flag(takes_value=bool(value), repeats="repeated" in section.partition("\n")[0])
        for section in help_text.split("\n\n")
        for name, value in re.findall(r"^  (--[\w-]+)( \S)?", section, re.MULTILINE)
    }


def split_flags(words: Sequence[str]) -> Tuple[List[str], List[str]]:
    """Splits `words` into the leading long flags, each joined to its value by `=`, and the rest."""
    known = flags()
    taken, rest = [], list(words)
    while rest and rest[0].startswith("--"):
        word = rest.pop(0)
        if word == "--":
            break
        if word in known and known[word].takes_value:
            if not rest:
                exec_command(["run", word])  # The command reports the missing value.
            word += "=" + rest.pop(0)
        taken.append(word)
    return taken, rest


def flags_from_keywords(keywords: Mapping[str, FlagValue]) -> List[str]:
    """Turns the keywords of preload() into flags."""
    known = flags()
    words = []
    for keyword, given in keywords.items():
        name = "--" + keyword.replace("_", "-")
        if name not in known:
            raise TypeError(f"preload() has no keyword {keyword!r}: `quietlog run --help` lists no {name}")
        if given is None:
            continue
        if not known[name].takes_value:
            if given not in (True, False):
                raise TypeError(f"preload(): {keyword} must be True or False, not {given!r}")
            words += [name] if given else []
        elif isinstance(given, Sequence) and not isinstance(given, (str, bytes)):
            if not known[name].repeats:
                raise TypeError(f"preload(): {keyword} takes one value, not {given!r}")
            words += [f"{name}={_text_of(keyword, value)}" for value in given]
        else:
            words.append(f"{name}={_text_of(keyword, given)}")
    return words


def _text_of(keyword: str, value: object) -> str:
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, (str, os.PathLike)):
        return os.fsdecode(value)
    raise TypeError(f"preload(): {keyword} takes a string, a path or an integer, not {value!r}")


def interpreter_arguments() -> List[str]:
    """Returns the interpreter's own arguments. sys.orig_argv would need Python 3.10."""
    return os.fsdecode(Path("/proc/self/cmdline").read_bytes()).split("\0")[1:-1]


def exec_command(arguments: Sequence[str]) -> NoReturn:
    command = path()
    # Python ignores these signals, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, [command, *arguments])
