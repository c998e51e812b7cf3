#!/usr/bin/env python3
"""A plugin whose files spell out its answers.

A file's first line is the answer to `scan`, and the others are the answer to `read`. A line that begins
with `!` is something to do. DESCRIPTION overrides members of the answer to `describe`. A database has
its answers in the table `plays`.
"""

import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path


def play(line: str) -> None:
    if not line.startswith("!"):
        print(line.replace("$PID", str(os.getpid())))
        return
    print(f"about to {line[1:]}", file=sys.stderr, flush=True)
    if line == "!crash":
        raise ValueError("no such tide")
    elif line == "!hang":
        sleeper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        Path("pids.part").write_text(f"{os.getpid()} {sleeper.pid}")
        Path("pids.part").rename("pids")
        time.sleep(600)
    elif line == "!leave":
        print('{"type": "end"}', flush=True)
        sys.exit()
    while line in ("!flood", "!ramble"):
        sys.stdout.write('{"type": "prompt"}\n' if line == "!flood" else "on and on ")


for request in map(json.loads, sys.stdin.buffer):
    if request["type"] == "describe":
        description = {"type": "plugin", "protocol": 1, "harness": "scripted", "files": ["*.play"]}
        print(json.dumps(description | json.loads(os.environ.get("DESCRIPTION", "{}"))))
    elif "copy" in request:
        for (name,) in sqlite3.connect(request["copy"]).execute("select distinct id from plays"):
            play(json.dumps({"type": "session", "id": name}))
    elif request["type"] == "read" and request["files"][0]["path"].endswith(".db"):
        database = sqlite3.connect(request["files"][0]["copy"])
        for (line,) in database.execute("select line from plays where id = ?", [request["id"]]):
            play(line)
    elif request["type"] == "scan":
        play(request["head"].splitlines()[0])
    else:
        for number, file in enumerate(request["files"]):
            for line in Path(file["copy"]).read_text(encoding="utf-8").splitlines()[number == 0 :]:
                play(line)
    print('{"type": "end"}', flush=True)
