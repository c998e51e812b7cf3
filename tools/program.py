"""What the checking scripts share: running sessum in isolation, finding cases, and keeping score."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NoReturn

Json = dict[str, Any]


class Mismatch(Exception):
    """The program did not do what a check expects."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Mismatch(otherwise)


class Sessum:
    """The program, run with an empty home and none of the harnesses' variables."""

    def __init__(self, path: str) -> None:
        self.path = os.path.abspath(path)
        self._home = tempfile.TemporaryDirectory()
        self.environment = {"HOME": self._home.name, "PATH": os.environ["PATH"], "TZ": "UTC"}

    def output(self, *arguments: object) -> bytes:
        command = [self.path, *map(str, arguments)]
        done = subprocess.run(command, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        said = (done.stdout + done.stderr).decode(errors="replace")[-400:]
        expect(done.returncode == 0, f"{arguments[0]} exited with {done.returncode}: {said}")
        return done.stdout

    def lines(self, *arguments: object) -> list[Json]:
        return [json.loads(line) for line in self.output(*arguments).split(b"\n") if line]


def cases(*folders: Path) -> list[Path]:
    """The folders HARNESS/CASE that hold a `home` and its `truth.json`."""
    return [truth.parent for folder in folders for truth in sorted(folder.glob("*/*/truth.json"))]


def name_of(case: Path) -> str:
    return f"{case.parent.name}/{case.name}"


def truth_of(case: Path) -> Json:
    truth: Json = json.loads((case / "truth.json").read_bytes())
    return truth


def conclude(checks: Iterable[tuple[str, Callable[[], object]]]) -> NoReturn:
    """Runs the checks, prints those that fail and then the score, and exits with 1 unless all passed."""
    passed = failed = 0
    for name, check in checks:
        try:
            check()
            passed += 1
        except Mismatch as mismatch:
            failed += 1
            print(f"FAIL {name}: {mismatch}", flush=True)
    print(f"{passed} passed, {failed} failed")
    sys.exit(1 if failed or not passed else 0)
