#!/usr/bin/env python3
"""Searches a home that has a million unrelated files around its histories.

Usage: check_big_home.py SESSUM HISTORIES
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from program import Sessum, conclude, expect

FOLDERS, FILES = 2000, 500
# One in ten is opened, and some of those look like a history at first.
CONTENTS = {
    "json": '{"name": "x", "messages": [], "sessionId": "y", "agent": {}}',
    **dict.fromkeys(("py", "rs", "js", "md", "png", "c", "o", "html", "css"), "x"),
}


def check(sessum: Sessum, histories: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(histories, Path(home, "histories"))
        command = [sessum.path, "convert", home, "--strict"]
        alone = subprocess.run(command, env=sessum.environment, capture_output=True, check=True)
        for number in range(FOLDERS):
            folder = Path(home, f"project{number % 40}/part{number}")
            folder.mkdir(parents=True)
            for extension, content in CONTENTS.items():
                (folder / f"0.{extension}").write_text(content)
                for copy in range(1, FILES // len(CONTENTS)):
                    os.link(f"{folder}/0.{extension}", f"{folder}/{copy}.{extension}")
        start = time.monotonic()
        among = subprocess.run(command, env=sessum.environment, capture_output=True, check=False)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
        print(f"{FOLDERS * FILES:,} files: {time.monotonic() - start:.1f} s, {peak:.0f} MB")
    expect(among.returncode == 0 and among.stderr == alone.stderr, f"exit {among.returncode}: {among.stderr!r}")
    expect(alone.stdout and among.stdout == alone.stdout, "the sessions differ")


if __name__ == "__main__":
    conclude([("a big home", lambda: check(Sessum(sys.argv[1]), Path(sys.argv[2])))])
