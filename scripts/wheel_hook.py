"""Tells hatchling to put into the wheel what `make install` puts under a prefix."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

USES_PCRE2 = """
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
int main(void) { pcre2_code_free(0); }
"""
USES_ZLIB = """
#include <zlib.h>
int main(void) { zlibVersion(); }
"""
LIBRARIES = [
    ("PCRE2", USES_PCRE2, "pcre2.h", "libpcre2-8.a", "PCRE2-LICENCE.md"),
    ("zlib", USES_ZLIB, "zlib.h", "libz.a", "ZLIB-LICENSE.txt"),
]


def words_of(variable, default=""):
    return shlex.split(os.environ.get(variable, default))


def first_missing_tool(scratch):
    compiler = words_of("CC") or ["cc"]
    if not shutil.which("make"):
        return "GNU make is not on PATH"
    if not shutil.which(compiler[0]):
        return f"the C compiler {compiler[0]} is not on PATH (CC names another)"

    def compiles(program, *flags):
        command = [*compiler, *words_of("CPPFLAGS"), "-x", "c", "-", *words_of("LDFLAGS"), *flags]
        return subprocess.run([*command, "-o", scratch / "probe"], input=program.encode()).returncode == 0

    for name, program, header, archive, _ in LIBRARIES:
        switch, libs = f"SYSTEM_{name.upper()}", f"{name.upper()}_LIBS"
        if not compiles(program, "-c"):
            return f"the compiler does not find {name}'s header, {header}"
        if os.environ.get(switch) != "1" and not compiles(program, *words_of(libs, f"-l:{archive}")):
            return f"the compiler does not find {name}'s static library, {archive} ({switch}=1 uses the shared one)"
    return None


def add_notices(folder):
    """Each linked library's notice is the comment at the top of its header."""
    folder.mkdir(parents=True)
    preprocess = [*(words_of("CC") or ["cc"]), *words_of("CPPFLAGS"), "-E", "-x", "c", "-"]
    for _, program, header, _, notice in LIBRARIES:
        expanded = subprocess.run(preprocess, input=program, stdout=subprocess.PIPE, text=True, check=True).stdout
        path = re.search(rf'^# \d+ "(.*/{re.escape(header)})"', expanded, re.MULTILINE)[1]
        (folder / notice).write_bytes(re.split(rb"\n#if", Path(path).read_bytes())[0])


def build_from_source(source, scratch):
    if platform.system() != "Linux":
        raise SystemExit("quietlog runs only on Linux.")
    missing = first_missing_tool(scratch)
    if missing:
        raise SystemExit(
            f"quietlog cannot be built from source: {missing}.\n"
            "On Debian and Ubuntu: sudo apt-get install gcc make libc6-dev libpcre2-dev zlib1g-dev\n"
            "Without root: install the wheel that `make dist` builds; see docs/install.md."
        )
    tree = scratch / "tree"
    # The caller's environment must not move the files: the wheel's layout is fixed.
    places = [f"DESTDIR={tree}", "PREFIX=", "BINDIR=", "LIBDIR=", "INCLUDEDIR=", "DATADIR="]
    jobs = len(os.sched_getaffinity(0))
    if subprocess.run(["make", "-s", f"-j{jobs}", f"BUILD={scratch}/build", *places, "install"], cwd=source).returncode:
        raise SystemExit("quietlog cannot be built from source: make failed with the errors above.")
    add_notices(tree / "share/doc/quietlog")
    return tree


class WheelHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.scratch = tempfile.TemporaryDirectory()
        machine = platform.machine()
        # scripts/package sets this, once it has checked that the binaries need only glibc 2.17.
        if "PORTABLE_TREE" in os.environ:
            tree = Path(os.environ["PORTABLE_TREE"])
            build_data["tag"] = f"py3-none-manylinux2014_{machine}.manylinux_2_17_{machine}"
        else:
            tree = build_from_source(self.root, Path(self.scratch.name))
            build_data["tag"] = f"py3-none-linux_{machine}"
        build_data["pure_python"] = False
        build_data["shared_scripts"][str(tree / "bin/quietlog")] = "quietlog"
        for folder in ("include", "lib", "share"):
            build_data["shared_data"][str(tree / folder)] = folder

    def finalize(self, version, build_data, artifact_path):
        self.scratch.cleanup()
