"""python -m quietlog"""

import re
import sys

import pytest

from quietlog import _command

REPORT = """
    import sys
    print("noise")
    print(sys.executable, sys.argv[1:], sys.flags.optimize)
    sys.exit(3)
"""


@pytest.mark.parametrize(
    "words",
    [
        ["--drop", "noise", "train.py"],
        ["--drop=noise", "--no-relay", "train.py"],
        ["--drop", "noise", "--", "train.py"],
        ["--drop", "noise", "-m", "train"],
        ["--drop", "-m", "--drop", "-- |noise", "--keep", "train.py", "-u", "train.py"],
    ],
)
def test_flags_end_where_pythons_arguments_start(scratch, words):
    scratch.write("train.py", REPORT)
    output = scratch.python("-m", "quietlog", *words, "--drop", "", "a b", status=3)
    assert output == f"{sys.executable} ['--drop', '', 'a b'] 0\n"


@pytest.mark.parametrize("start", [["-O", "-m", "quietlog"], ["-Om", "quietlog"], ["-X", "utf8", "-Omquietlog"]])
def test_the_interpreters_options_are_kept(scratch, start):
    scratch.write("train.py", REPORT)
    assert scratch.python(*start, "--drop", "noise", "train.py", status=3) == f"{sys.executable} [] 1\n"


def test_a_bare_word_is_a_command_unless_it_is_a_script(scratch):
    assert "pytorch" in scratch.python("-m", "quietlog", "packs")
    scratch.write("packs", "print('a script')")
    assert scratch.python("-m", "quietlog", "packs") == "a script\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "Usage: python -m quietlog"),
        (["--help"], 0, "Usage: python -m quietlog"),
        (["--dorp", "x", "train.py"], 125, "did you mean --drop?"),
        (["--drop"], 125, "--drop needs a value"),
        (["--drop", "(", "train.py"], 125, "missing closing parenthesis"),
        (["absent.py"], 2, "can't open file"),
    ],
)
def test_wrong_use_is_explained(scratch, words, status, message):
    assert message in scratch.python("-m", "quietlog", *words, status=status)


def test_each_flag_is_read_from_the_help_as_the_command_takes_it(scratch):
    flags = _command.flags()
    assert set(flags) == set(re.findall(r"^ {2}(--[a-z-]+)", scratch.run("quietlog", "run", "--help"), re.MULTILINE))
    assert flags["--drop"] == (True, True)
    assert flags["--dir"] == (True, False)
    assert flags["--blame"] == (False, False)
    for name in flags.keys() - {"--version"}:
        assert flags[name].takes_value == ("needs a value" in scratch.run("quietlog", "run", name, status=125)), name
