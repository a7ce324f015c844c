"""Implements `python -m quietlog kernel`, which installs a Jupyter kernel spec."""

import argparse
import os
import subprocess
import sys
import tempfile
from typing import List

from quietlog import _command


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m quietlog kernel",
        usage="%(prog)s [OPTION...] [FLAG...]",
        description="Installs a Jupyter kernel for this Python in which quietlog's rules also apply to what cells "
        "print. Each FLAG is a flag of `quietlog run`, and is saved in the kernel spec.",
        allow_abbrev=False,
    )
    parser.add_argument("--kernel-name", default="quietlog", metavar="NAME", help="kernel name (default: quietlog)")
    parser.add_argument("--display-name", metavar="TEXT", help="the name in Jupyter's menus (default: Python (NAME))")
    place = parser.add_mutually_exclusive_group()
    place.add_argument("--user", action="store_true", help="install for this user (the default)")
    place.add_argument(
        "--sys-prefix", action="store_const", dest="prefix", const=sys.prefix, help="install in this environment"
    )
    place.add_argument("--prefix", metavar="DIR", help="install in another environment")
    return parser


def _with_absolute_rules(flag: str) -> str:
    """A kernel starts in its notebook's folder, so relative paths in --rules would break."""
    name, _, value = flag.partition("=")
    return f"{name}={':'.join(map(os.path.abspath, value.split(':')))}" if name == "--rules" else flag


def install(words: List[str]) -> None:
    parser = _parser()
    options, others = parser.parse_known_args(words)
    flags, operands = _command.split_flags(others)
    run = [_command.path(), "run", *map(_with_absolute_rules, flags)]
    with tempfile.TemporaryDirectory() as scratch:
        # Validate the flags now: with a bad flag, Jupyter would only say that the kernel died.
        trial = subprocess.run([*run, f"--dir={scratch}", "--notes=0", "--", "true"], cwd=scratch)
        if trial.returncode:
            sys.exit(trial.returncode)
        if operands:
            parser.error(f"{operands[0]} is not an option")
        try:
            from ipykernel.kernelspec import make_ipkernel_cmd, write_kernel_spec
            from jupyter_client.kernelspec import KernelSpecManager
        except ImportError as error:
            raise RuntimeError(f"the kernel needs ipykernel in {sys.executable}: {error}") from error

        python, *launcher = make_ipkernel_cmd(extra_arguments=["--IPKernelApp.outstream_class=quietlog._kernel.stream"])
        spec = {
            # Jupyter's debugger misses breakpoints in frozen modules.
            "argv": [*run, "--", python, "-Xfrozen_modules=off", *launcher],
            "display_name": options.display_name or f"Python ({options.kernel_name})",
        }
        source = write_kernel_spec(os.path.join(scratch, "spec"), overrides=spec)
        try:
            folder = KernelSpecManager().install_kernel_spec(
                source, options.kernel_name, user=not options.prefix, prefix=options.prefix
            )
        except (OSError, ValueError) as error:
            raise RuntimeError(f"cannot install the kernel: {error}") from error
    print(f"Installed the kernel {options.kernel_name} in {folder}")
