import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


class Scratch:
    """An empty folder that is also the home directory, and programs run in it."""

    def __init__(self, path):
        self.path = path
        self.environment = {"PATH": f"{sys.prefix}/bin:{os.defpath}:/usr/sbin:/sbin", "HOME": str(path)}

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def run(self, *command, status=0, stdin="", **variables):
        """Returns stdout and stderr, as one text."""
        done = subprocess.run(
            command,
            cwd=self.path,
            env={**self.environment, **variables},
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def python(self, *arguments, **options):
        return self.run(sys.executable, *arguments, **options)

    def python_on_loopback(self, *arguments, **options):
        """For programs that listen on ports: in a network of their own."""
        isolate = ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        if subprocess.run([*isolate, "true"], env=self.environment).returncode:
            pytest.skip("this needs `unshare --net --map-root-user` and `ip`")
        return self.run(*isolate, sys.executable, *arguments, **options)

    @property
    def folder(self) -> Path:
        return self.path / "quietlog-logs/latest"

    def logs(self):
        return {path.stem: path.read_text() for path in self.folder.glob("*.log")}

    def hidden_counts(self):
        rules = json.loads((self.folder / "stats.json").read_text())["rules"]
        return {rule["name"]: rule["hidden"] for rule in rules if rule["hidden"]}


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)
