"""Drops, limits and redirects the lines that a program and its libraries print.

The work is done by a C library, which has to be loaded as the interpreter starts. This package arranges that:
`python -m quietlog train.py`, `quietlog.preload()` in a script, or `python -m quietlog kernel` for Jupyter.
"""

# Every Python under the library imports this file at start-up, so keep its imports cheap and avoid `typing`.
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from quietlog._command import FlagValue

__all__ = ["preload"]

# Holds the path of the restarted script. Workers that import or rerun that script must not restart again.
_RESTARTED = "_QUIETLOG_RESTARTED"


def preload(**flags: "FlagValue") -> None:
    """Restarts this script under the library, once, with the same arguments and interpreter options.

    Call this at the top of the script, since everything before the call runs twice:

        quietlog.preload(auto=True, drop=["Completed Stage", "^NCCL INFO"], max_size="200M")

    Each keyword is a flag of `quietlog run`, with `_` for `-`. A list repeats the flag, and None omits the flag.
    Raises TypeError for a bad keyword, and RuntimeError if there is no script to restart, as in a notebook.
    """
    from quietlog import _command, _library

    caller = sys._getframe(1).f_globals
    restarted = os.environ.get(_RESTARTED)
    if caller.get("__name__") != "__main__":
        if restarted or _library.is_loaded():
            return
        raise RuntimeError(
            f"quietlog.preload() was called from the imported module {caller.get('__name__')}. Move the call to the "
            "top of the main script, or start the program with `python -m quietlog SCRIPT`."
        )
    script = _running_script(caller.get("__file__"))
    if script == restarted or (not flags and _library.is_loaded()):
        return
    words = _command.flags_from_keywords(flags)
    os.environ[_RESTARTED] = script
    _command.exec_command(["run", *words, "--", sys.executable, *_command.interpreter_arguments()])


def _running_script(running: "str | None") -> str:
    """Returns the main script's real path. `running` is the caller's file, as __main__ may be a profiler."""
    if hasattr(sys.modules["builtins"], "__IPYTHON__"):
        raise RuntimeError(
            "quietlog.preload() cannot restart a notebook or IPython. Run `python -m quietlog kernel` once and choose "
            "that kernel, or start IPython with `python -m quietlog -m IPython`."
        )
    script = sys.argv[0]
    exists = script == "-c" or os.path.isfile(script) or os.path.isdir(script)
    running = running or script
    is_different_file = os.path.isfile(script) and os.path.isfile(running) and not os.path.samefile(script, running)
    if is_different_file or (not exists and script not in ("", "-")):
        raise RuntimeError(f"quietlog.preload() cannot find {script} any more. Call it before os.chdir().")
    if hasattr(sys, "ps1") or not exists:
        raise RuntimeError(
            "quietlog.preload() found no script to restart. Start Python with `python -m quietlog -i` for a prompt, "
            "or with `python -m quietlog -` for a program on stdin."
        )
    return os.path.realpath(script)
