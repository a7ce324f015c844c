#!/bin/bash
# The checks of tests/install/run that use Python's installers. No package index is asked.
# shellcheck disable=SC2154 # The variables come from there.

need_python_tools() {
    [[ -n ${TEST_PYTHON:-} ]] || { echo 'TEST_PYTHON is not set; make test-install sets it' && exit "$SKIPPED"; }
}

# pip_of PYTHON ARGUMENT...
pip_of() {
    as_a_user PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 "$1" -m pip "${@:2}"
}

# With pip and hatchling in sight.
make_venv() {
    need_python_tools
    "$TEST_PYTHON/bin/python" -m venv --without-pip --system-site-packages "$1"
}

# the_package_works PYTHON PREFIX
the_package_works() {
    expect_equal "$(head -c 4 "$2/bin/quietlog")" $'\177ELF'
    ln -s "$2/lib/libquietlog.so" library.so
    does_the_main_job "$2/bin/quietlog" "$PWD/library.so"
    test -f "$2/include/quietlog.h"
    grep -q 'University of Cambridge' "$2/share/doc/quietlog/PCRE2-LICENCE.md"
    grep -q 'Mark Adler' "$2/share/doc/quietlog/ZLIB-LICENSE.txt"
    cat >train.py <<'END'
import quietlog
quietlog.preload(drop="noise", inline="drop * thread=chatty")
import threading
thread = threading.Thread(target=print, args=["chatter"], name="chatty")
thread.start()
thread.join()
print("noise\nloss\nmore")
END
    expect_equal "$(as_a_user "$1" train.py 2>&1)" $'loss\nmore'
    expect_equal "$(as_a_user "$1" -m quietlog --drop more train.py 2>&1)" loss
    rm train.py library.so
}

expect_no_trace() {
    expect_equal "$(find "$1" -ipath "$1/*quietlog*" ! -type d)" ''
}

# pip_round_trip PYTHON PREFIX ARGUMENT...
pip_round_trip() {
    pip_of "$1" install --no-build-isolation "${@:3}"
    the_package_works "$1" "$2"
    pip_of "$1" uninstall --yes quietlog
    expect_no_trace "$2"
}

the_wheel_is_manylinux_2_17() {
    need_python_tools
    [[ $1 == *-py3-none-*manylinux_2_17_* ]]
    "$TEST_PYTHON/bin/auditwheel" show "$1" | tr '\n' ' ' | grep 'consistent with the following platform tag: "manylinux_2_17_'
    "$TEST_PYTHON/bin/python" -m zipfile --extract "$1" .
    grep -q 'University of Cambridge' quietlog-*.data/data/share/doc/quietlog/PCRE2-LICENCE.md
    grep -q 'Mark Adler' quietlog-*.data/data/share/doc/quietlog/ZLIB-LICENSE.txt
    test -f quietlog/py.typed
}

pip_installs_the_wheel_in_a_venv_with_a_space_in_its_path() {
    make_venv 'my project'
    pip_round_trip "$PWD/my project/bin/python" "$PWD/my project" "$1"
}

pip_installs_the_wheel_for_a_user() {
    need_python_tools
    pip_round_trip "$TEST_PYTHON/bin/python" "$work/home/.local" --user "$1"
}

pip_installs_the_wheel_in_a_conda_environment() {
    need_python_tools
    micromamba create --quiet --yes --prefix "$PWD/env" --override-channels --channel conda-forge python=3.12 pip
    trap 'micromamba env remove --quiet --yes --prefix "$PWD/env"' EXIT
    pip_round_trip "$PWD/env/bin/python" "$PWD/env" "$1"
}

uv_installs_the_wheel() {
    need_python_tools
    local uv=("$TEST_PYTHON/bin/uv" --offline) mode
    as_a_user "${uv[@]}" venv --python "$TEST_PYTHON/bin/python"
    for mode in hardlink symlink; do
        as_a_user "${uv[@]}" pip install --link-mode $mode "$1"
        the_package_works "$PWD/.venv/bin/python" "$PWD/.venv"
        as_a_user "${uv[@]}" pip uninstall quietlog
        expect_no_trace "$PWD/.venv"
    done
}

pip_builds_the_sdist() {
    make_venv env
    pip_round_trip "$PWD/env/bin/python" "$PWD/env" "$1"
}

pip_builds_a_git_url() {
    make_venv env
    pip_round_trip "$PWD/env/bin/python" "$PWD/env" "git+file://$source"
}

# says_on_failing TEXT VARIABLE=VALUE
says_on_failing() {
    local said
    ! said=$(as_a_user "$2" env/bin/python -m pip install --no-index --no-build-isolation ./quietlog-*/ 2>&1) || return
    grep -F "quietlog cannot be built from source: $1" <<<"$said"
}

a_build_from_source_says_what_is_missing() {
    make_venv env
    tar -xzf "$1"
    says_on_failing 'GNU make is not on PATH' PATH=/nowhere
    says_on_failing 'the C compiler no-such-cc is not on PATH' CC=no-such-cc
    says_on_failing "the compiler does not find PCRE2's header" CPPFLAGS=-nostdinc
    says_on_failing "the compiler does not find PCRE2's static library" PCRE2_LIBS=-l:absent.a
    says_on_failing "the compiler does not find zlib's static library" ZLIB_LIBS=-l:absent.a
}
