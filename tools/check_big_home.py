#!/usr/bin/env python3
"""Searches a home that has a million unrelated files around its histories, and bounds the work and the memory.

Usage: check_big_home.py SESSUM HISTORIES
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from program import Sessum, conclude, expect

FOLDERS, FILES = 2000, 500
# One in ten is opened, and some of those look like a history at first.
CONTENTS = {
    "json": '{"name": "x", "messages": [], "sessionId": "y", "agent": {}}',
    **dict.fromkeys(("py", "rs", "js", "md", "png", "c", "o", "html", "css"), "x"),
}
# What the unrelated files may add. Only those that are opened are read, and a listing is not kept.
READS_FOR_EACH_OPENED = 8
MORE_MEGABYTES = 64


class Run(NamedTuple):
    outcome: tuple[int, bytes]
    sessions: bytes
    reads: int
    megabytes: int


def convert(sessum: Sessum, home: str) -> Run:
    """Counts what the program does, so that the speed and the load of the machine do not matter."""
    command = [sessum.path, "convert", home, "--strict", "--jobs", "2"]
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        process = subprocess.Popen(command, env=sessum.environment, stdout=stdout, stderr=stderr)
        # Linux keeps the counters of a process that has ended until it is waited for.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        counters = dict(line.split(": ") for line in Path(f"/proc/{process.pid}/io").read_text().splitlines())
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        return Run((process.returncode, stderr.read()), stdout.read(), int(counters["syscr"]), usage.ru_maxrss // 1024)


def check(sessum: Sessum, histories: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(histories, Path(home, "histories"))
        alone = convert(sessum, home)
        for number in range(FOLDERS):
            folder = Path(home, f"project{number % 40}/part{number}")
            folder.mkdir(parents=True)
            for extension, content in CONTENTS.items():
                (folder / f"0.{extension}").write_text(content)
                for copy in range(1, FILES // len(CONTENTS)):
                    os.link(f"{folder}/0.{extension}", f"{folder}/{copy}.{extension}")
        among = convert(sessum, home)
    reads, megabytes = among.reads - alone.reads, among.megabytes - alone.megabytes
    print(f"{FOLDERS * FILES:,} files add {reads:,} reads and {megabytes} MiB")
    expect(alone.outcome[0] == 0 and among.outcome == alone.outcome, f"{among.outcome}, and alone {alone.outcome}")
    expect(alone.sessions and among.sessions == alone.sessions, "the sessions differ")
    expect(0 < reads <= READS_FOR_EACH_OPENED * FOLDERS * FILES // len(CONTENTS), f"{reads:,} more reads")
    expect(megabytes <= MORE_MEGABYTES, f"{megabytes} MiB more")


if __name__ == "__main__":
    conclude([("a big home", lambda: check(Sessum(sys.argv[1]), Path(sys.argv[2])))])
