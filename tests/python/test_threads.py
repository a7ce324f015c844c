"""Python's thread names in thread= and {thread}."""

import re

import pytest

BY_NAME = ["-m", "quietlog", "--notes", "0", "--inline", 'redirect "^from " to={thread}.log']


def test_threads_and_pools_get_files_under_their_own_names(scratch):
    scratch.write(
        "train.py",
        """
        import ctypes, threading
        from concurrent.futures import ThreadPoolExecutor

        together = threading.Barrier(3)

        def work(_=None):
            together.wait()
            print("from", threading.current_thread().name)
            ctypes.CDLL(None).dprintf(2, b"from C\\n")

        print("from the start")
        thread = threading.Thread(target=work, name="a name of more than 15 bytes, é")
        thread.start()
        with ThreadPoolExecutor(2, "loader") as pool:
            list(pool.map(work, range(2)))
        """,
    )
    assert scratch.python(*BY_NAME, "train.py") == ""
    names = ["loader_0", "loader_1", "a name of more than 15 bytes, é"]
    assert scratch.logs() == {"MainThread": "from the start\n", **{name: f"from {name}\nfrom C\n" for name in names}}


def test_long_names_stay_apart_and_a_broken_one_stops_no_thread(scratch):
    scratch.write(
        "train.py",
        """
        import threading

        class Numbered(threading.Thread):
            name = None

        class Broken(threading.Thread):
            name = property(lambda self: 1 / 0)

        numbered = Numbered(target=print, args=["from three"])
        numbered.name = 3
        long = [threading.Thread(target=print, args=["from", i], name="é" * 40 + f"_{i}") for i in range(2)]
        for thread in [numbered, Broken(target=print, args=["it runs"]), *long]:
            thread.start()
            thread.join()
        """,
    )
    assert scratch.python(*BY_NAME, "train.py") == "it runs\n"
    assert scratch.logs() == {"3": "from three\n", **{f"{'é' * 25}~{'é' * 5}_{i}": f"from {i}\n" for i in range(2)}}


def test_a_thread_that_renames_itself_is_followed_and_does_not_rename_others(scratch):
    scratch.write(
        "train.py",
        """
        import threading
        threading.current_thread().name = "trainer"
        other = threading.Thread(target=print, args=["from two"])
        other.name = "late\\ud800"
        print("from one")
        other.start()
        other.join()
        """,
    )
    scratch.python(*BY_NAME, "train.py")
    assert scratch.logs() == {"trainer": "from one\n", "late\\ud800": "from two\n"}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_names_hold_in_child_processes(scratch, method):
    scratch.write(
        "train.py",
        f"""
        import multiprocessing, threading

        def child():
            print("from the child")
            threading.Thread(target=print, args=["from its thread"], name="inner").start()

        if __name__ == "__main__":
            multiprocessing.get_context("{method}").Process(target=child).start()
        """,
    )
    scratch.python(*BY_NAME, "train.py")
    assert scratch.logs() == {"MainThread": "from the child\n", "inner": "from its thread\n"}


def test_dasks_worker_threads_have_their_names(scratch):
    scratch.write(
        "train.py",
        """
        import threading
        from distributed import Client

        def work():
            print("from", threading.current_thread().name)

        if __name__ == "__main__":
            with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
                client.submit(work).result()
        """,
    )
    scratch.python_on_loopback(*BY_NAME, "train.py")
    ((name, text),) = scratch.logs().items()
    assert re.search(r"Dask-Default-Threads-\d+-0$", name)
    assert text == f"from {name}\n"


def test_a_threads_traceback_is_as_without_quietlog(scratch):
    scratch.write("train.py", "import threading; threading.Thread(target=lambda: 1 / 0).start()")
    plain = scratch.python("train.py")
    assert "ZeroDivisionError" in plain
    assert scratch.python("-m", "quietlog", "train.py") == plain


@pytest.mark.parametrize("variables", [{}, {"QUIETLOG_STATE": "left over"}])
def test_without_the_library_nothing_is_imported(scratch, variables):
    program = "import sys; print([name for name in sys.modules if name.startswith(('quietlog', 'ctypes'))])"
    assert scratch.python("-c", program, **variables) == "[]\n"
