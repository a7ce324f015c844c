"""The Jupyter kernel, under real nbconvert."""

import json
import sys
import textwrap

import nbformat
import pytest

PREAMBLE = """
    import ctypes, logging, multiprocessing, subprocess, sys, threading, time, warnings
    libc = ctypes.CDLL(None)
    def from_c(text):
        libc.dprintf(2, text.encode())
"""


def install(scratch, *words, **options):
    return scratch.python("-m", "quietlog", "kernel", *words, **options)


def execute(scratch, *sources, **variables):
    """Returns each cell's outputs, and what the server printed."""
    cells = [nbformat.v4.new_code_cell(textwrap.dedent(source)) for source in (PREAMBLE, *sources)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), scratch.path / "in.ipynb")
    words = [
        "--execute",
        "--allow-errors",
        "--to=notebook",
        "--output=out",
        "--ExecutePreprocessor.kernel_name=quietlog",
    ]
    log = scratch.python_on_loopback("-m", "nbconvert", *words, "in.ipynb", **variables)
    return [cell.outputs for cell in nbformat.read(scratch.path / "out.ipynb", 4).cells[1:]], log


def text_of(outputs, stream):
    return "".join(output.text for output in outputs if output.get("name") == stream)


def test_python_and_c_meet_the_same_rules_limits_and_counts(scratch):
    scratch.write("quietlog.rules", 'drop "noise$" name=noise\nlimit 3 "retry" name=retry\n')
    install(scratch, "--dir", "quietlog-logs", "--notes", "0")
    (first, second), log = execute(
        scratch,
        r"""
        print("some", "noise")
        print("loss", 0.5, "é\0")
        logging.warning("noise")
        from_c("C noise\nretry 1\n")
        print("retry 2", file=sys.stderr)
        from_c("retry 3\nretry 4\n")
        print("retry 5", file=sys.stderr)
        """,
        r"""
        print("retry 6")
        subprocess.run("echo noise; echo child; echo retry 7 >&2", shell=True)
        print(subprocess.run("echo noise; echo noise >&2", shell=True, capture_output=True).stderr)
        """,
    )
    assert text_of(first, "stdout") == "loss 0.5 é\0\n"
    assert text_of(first, "stderr") == "retry 1\nretry 2\nretry 3\n"
    assert (text_of(second, "stdout"), text_of(second, "stderr")) == ("child\nb'noise\\n'\n", "")
    assert "retry 1\nretry 3\n" in log
    assert scratch.hidden_counts() == {"noise": 4, "retry": 4}


def test_auto_folds_a_repeated_warning_and_leaves_a_bar_live(scratch):
    install(scratch, "--auto")
    (warned, bar), log = execute(
        scratch,
        "for batch in range(30): warnings.warn(f'batch {batch} is upside down')",
        r"for step in range(5): print(f'\rstep {step} of 5', end='', flush=True)",
    )
    text = text_of(warned, "stderr")
    assert [line.split(": ")[-1] for line in text.splitlines() if line.startswith("/")] == [
        f"batch {batch} is upside down" for batch in range(3)
    ]
    assert text.count("warnings.warn(") == 3
    assert "quietlog: folded 10 repeats" in text
    assert "quietlog: folded 27 repeats" in log
    assert text_of(bar, "stdout") == "".join(f"\rstep {step} of 5" for step in range(5))


def test_results_displays_and_tracebacks_are_left_alone(scratch):
    install(scratch, "--drop", "*", "--drop", "noise")
    (shown, failed), _ = execute(scratch, "print('noise'); display('noise 1'); 'noise 2'", "raise ValueError('noise')")
    assert [output.data["text/plain"] for output in shown] == ["'noise 1'", "'noise 2'"]
    assert [(output.output_type, output.evalue) for output in failed] == [("error", "noise")]


def test_input_gets_its_prompt_and_answer(scratch):
    install(scratch, "--drop", "noise")
    scratch.write(
        "client.py",
        """
        from jupyter_client.manager import start_new_kernel
        manager, client = start_new_kernel(kernel_name="quietlog", startup_timeout=200)
        client.execute_interactive(
            "print('got', input('noise? '))",
            stdin_hook=lambda message: client.input(str(message["content"]["prompt"] == "noise? ")),
            timeout=200,
        )
        manager.shutdown_kernel()
        """,
    )
    assert "got True\n" in scratch.python_on_loopback("client.py")


def test_threads_keep_their_lines_whole_and_have_their_own_files(scratch):
    install(scratch, "--notes", "0", "--inline", 'redirect "^from" to={thread}.log', "--drop", "^a noise b$")
    (outputs,), _ = execute(
        scratch,
        """
        def work():
            for _ in range(200):
                print("a", "noise", "b")
                print("a", "result", "b", flush=True)
            print("from", "here")
        sys.stdout.flush_interval = 100
        threads = [threading.Thread(target=work, name=f"loader{n}") for n in range(3)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        """,
    )
    assert text_of(outputs, "stdout") == "a result b\n" * 600
    assert scratch.logs() == {f"loader{n}": "from here\n" for n in range(3)}


def test_partial_lines_show_in_their_cell(scratch):
    install(scratch, "--drop", "noise")
    cells, _ = execute(
        scratch,
        "print('noise', end='')",
        "print('own', end='')",
        "thread = threading.Thread(target=sys.stdout.write, args=['ended']); thread.start(); thread.join()",
        """
        seen = threading.Event()
        send = sys.stdout.session.send
        def spy(socket, message, *rest, **options):
            if isinstance(message, dict) and message["content"].get("text") == "waiting":
                seen.set()
            return send(socket, message, *rest, **options)
        sys.stdout.session.send = spy
        sys.stdout.write("waiting")
        assert seen.wait(100)
        """,
        "print('x' * 300_000 + 'é')",
    )
    assert [[output.text for output in outputs] for outputs in cells[:4]] == [[], ["own"], ["ended"], ["waiting"]]
    assert text_of(cells[4], "stdout") == "x" * 300_000 + "é\n"


def test_a_partial_line_from_c_shows_in_its_cell(scratch):
    install(scratch)
    (first, last), _ = execute(scratch, 'from_c("accuracy 0.93")', 'from_c("recall 0.8")')
    assert (text_of(first, "stderr"), text_of(last, "stderr")) == ("accuracy 0.93", "recall 0.8")


def test_forked_workers_and_shell_commands_share_the_limits(scratch):
    install(
        scratch, "--notes", "0", "--once", "warning", "--once", "shell", "--inline", 'copy "^worker" to=workers.log'
    )
    (forked, shell), _ = execute(
        scratch,
        """
        def work():
            print("warning\\nworker")
        print("warning")
        for _ in range(2):
            worker = multiprocessing.get_context("fork").Process(target=work)
            worker.start()
            worker.join()
        """,
        "!echo shell; echo shell",
    )
    assert text_of(forked, "stdout").count("warning") == 1
    assert scratch.logs() == {"workers": "worker\nworker\n"}
    assert text_of(shell, "stdout").count("shell") == 1


def test_switched_off_it_is_a_plain_kernel(scratch):
    install(scratch, "--drop", "noise")
    (outputs,), _ = execute(scratch, "print('noise')", QUIETLOG="0")
    assert text_of(outputs, "stdout") == "noise\n"


def test_the_kernel_is_installed_where_and_as_asked(scratch):
    scratch.write("my.rules", 'drop "a"')
    install(scratch, "--prefix", "env", "--rules", "my.rules", "--kernel-name", "mine", "--name", "resnet")
    spec = json.loads((scratch.path / "env/share/jupyter/kernels/mine/kernel.json").read_text())
    assert spec["display_name"] == "Python (mine)"
    assert spec["argv"][1:6] == ["run", f"--rules={scratch.path}/my.rules", "--name=resnet", "--", sys.executable]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--drop", "("], 125, "missing closing parenthesis"),
        (["--dorp", "x"], 125, "did you mean --drop?"),
        (["train.py"], 2, "train.py is not an option"),
        (["--kernel-name", "a/b"], 1, "cannot install the kernel"),
    ],
)
def test_wrong_use_installs_nothing(scratch, words, status, message):
    assert message in install(scratch, *words, status=status)
    assert not list(scratch.path.rglob("kernel.json"))
