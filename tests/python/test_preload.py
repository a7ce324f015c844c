"""quietlog.preload()"""

import sys

import pytest

TRAIN = """
    import sys
    print("start", flush=True)
    import quietlog
    quietlog.preload(drop=["^noise", "^-hum"], blame=False, name=None, notes=0)
    print("noise\\n-hum")
    print(sys.argv[1:], sys.flags.optimize, sys.warnoptions, input())
"""


@pytest.mark.parametrize("target", [["train.py"], ["-m", "train"], ["app"]])
def test_it_restarts_once_with_arguments_options_and_stdin(scratch, target):
    scratch.write("train.py", TRAIN)
    scratch.write("app/__main__.py", TRAIN)
    output = scratch.python("-O", "-W", "error", *target, "", "--é", "a b", stdin="typed\n")
    assert output == "start\nstart\n['', '--é', 'a b'] 1 ['error'] typed\n"


def test_a_command_string_is_a_script_too(scratch):
    assert scratch.python("-c", "import quietlog; quietlog.preload(drop='a'); print('a\\nb')") == "b\n"


def test_switched_off_it_still_restarts_only_once(scratch):
    scratch.write("train.py", TRAIN)
    assert scratch.python("train.py", stdin="x\n", QUIETLOG="0") == "start\nstart\nnoise\n-hum\n[] 0 [] x\n"


def test_under_the_library_it_adds_its_rules_and_without_any_it_does_not_restart(scratch):
    scratch.write("train.py", TRAIN)
    assert scratch.python("-m", "quietlog", "--drop", "start", "train.py", stdin="x\n") == "[] 0 [] x\n"
    program = "print('start', flush=True); import quietlog; quietlog.preload()"
    assert scratch.python("-m", "quietlog", "-c", program) == "start\n"


def test_workers_that_import_or_rerun_the_script_stay_in_its_run(scratch):
    scratch.write(
        "train.py",
        """
        import os, quietlog
        quietlog.preload(once="warning", notes=0, name=f"try{os.urandom(4).hex()}")
        import multiprocessing, subprocess, sys

        def work():
            print("warning\\nworked", flush=True)

        if __name__ == "__main__":
            work()
            if not sys.argv[1:]:
                worker = multiprocessing.get_context("spawn").Process(target=work)
                worker.start()
                worker.join()
                subprocess.run([sys.executable, os.path.abspath(__file__), "again"])
        """,
    )
    assert scratch.python("train.py") == "warning\nworked\nworked\nworked\n"


def test_a_true_keyword_is_a_flag(scratch):
    program = "import quietlog, warnings; quietlog.preload(auto=True); [warnings.warn(f'bad {n}') for n in range(9)]"
    assert "folded 6 repeats" in scratch.python("-c", program)


def test_paths_are_values(scratch):
    scratch.write("my rules", 'drop "a"')
    program = "import pathlib, quietlog; quietlog.preload(rules=pathlib.Path('my rules')); print('a\\nb')"
    assert scratch.python("-c", program) == "b\n"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ("dorp='x'", "has no keyword 'dorp'"),
        ("blame='no'", "blame must be True or False"),
        ("dir=['a', 'b']", "dir takes one value"),
        ("drop=[b'x']", "drop takes a string"),
    ],
)
def test_wrong_keywords_raise(scratch, keywords, message):
    last_line = scratch.python("-c", f"import quietlog; quietlog.preload({keywords})", status=1).splitlines()[-1]
    assert last_line.startswith("TypeError")
    assert message in last_line


def test_after_a_change_of_directory_it_names_that(scratch):
    scratch.write("train.py", "import os, quietlog\nos.chdir('/')\nquietlog.preload()\n")
    assert "Call it before os.chdir()" in scratch.python("train.py", status=1)
    (scratch.path / "sub").mkdir()
    scratch.write("sub/train.py", "print('another script')")
    scratch.write("train.py", "import os, quietlog\nos.chdir('sub')\nquietlog.preload()\n")
    assert "Call it before os.chdir()" in scratch.python("train.py", status=1)


@pytest.mark.parametrize("tool", [["cProfile", "-o", "profile"], ["profile", "-o", "profile"], ["trace", "--count"]])
def test_a_tool_that_runs_the_script_is_restarted_with_it(scratch, tool):
    scratch.write("train.py", "import quietlog\nquietlog.preload(drop='noise', notes=0)\nprint('noise\\nloss')\n")
    assert scratch.python("-m", *tool, "train.py") == "loss\n"


def test_elsewhere_it_raises_and_names_the_way(scratch):
    call = "import quietlog; quietlog.preload()\n"
    scratch.write("helper.py", call)
    assert "`python -m quietlog -i`" in scratch.python("-i", stdin=call)
    assert "`python -m quietlog -`" in scratch.python("-", stdin=call, status=1)
    assert "`python -m quietlog SCRIPT`" in scratch.python("-c", "import helper", status=1)
    assert "`python -m quietlog kernel`" in scratch.python("-m", "IPython", "-c", call, status=1)
    assert scratch.run(sys.executable, "-m", "quietlog", "-c", "import helper") == ""
