#!/usr/bin/env python3
"""Checks the ASF verifier against other people's files, and the ASF export against recorded histories."""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from program import Json, Sessum, cases, conclude, expect, name_of, truth_of

# The fault that each bad file is there to show.
FAULTS = {"bad-base-root.jsonl": "does not descend from the base", "bad-first-kept.jsonl": "/first_kept: "}
CHANGES_PER_LINE = 12


def lines(file: Path) -> list[Json]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def validate(sessum: Sessum, path: Path) -> subprocess.CompletedProcess[str]:
    command = [sessum.path, "validate", str(path)]
    return subprocess.run(command, env=sessum.environment, capture_output=True, text=True, check=False)


def expect_all_hashes_verified(said: str, entries: list[Json]) -> None:
    wanted = {"entry ids": len(entries), "request hashes": sum("request_hash" in entry for entry in entries)}
    for what, count in wanted.items():
        verified = sum(map(int, re.findall(rf"{what} verified: (\d+)", said)))
        expect(verified == count, f"{verified} of {count} {what} were verified")


def verdict(sessum: Sessum, file: Path) -> None:
    done = validate(sessum, file)
    expect_all_hashes_verified(done.stderr, lines(file)[1:])
    if fault := FAULTS.get(file.name):
        expect(done.returncode == 1 and done.stdout.count("\n") == 1 and fault in done.stdout, f"gave {done.stdout!r}")
    else:
        expect(done.returncode == 0, done.stdout)


def changed_byte(sessum: Sessum, file: Path) -> None:
    """Flips a bit at places spread over each entry. No hash covers the header."""
    original = file.read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        for entry in re.finditer(rb"(?<=\n).+", original):
            for place in range(entry.start(), entry.end(), len(entry[0]) // CHANGES_PER_LINE):
                changed = bytearray(original)
                changed[place] ^= 2
                Path(scratch, f"{place}.jsonl").write_bytes(changed)
        said = validate(sessum, Path(scratch)).stderr.splitlines()
        expect(len(said) == len(list(Path(scratch).iterdir())), "not every copy was checked")
    accepted = [line for line in said if "not valid" not in line]
    expect(not accepted, f"accepted {accepted[:1]}")


def tokens(entries: list[Json]) -> Counter[str]:
    """From the format's own members, but for cache writes, which it counts as plain input."""
    total = Counter[str]()
    for entry in entries:
        if usage := entry.get("usage") or entry.get("data", {}).get("usage"):
            read, written = usage["input_tokens_details"]["cached_tokens"], entry["sessum:usage"].get("cache_write", 0)
            fresh = usage["input_tokens"] - read - written
            total.update(fresh_input=fresh, cache_read=read, cache_write=written, output=usage["output_tokens"])
    return total


def export(sessum: Sessum, case: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        # A copy, so that nothing can touch a recording's databases.
        home, out = shutil.copytree(case / "home", Path(scratch, "home"), symlinks=True), Path(scratch, "out")
        sessum.output("convert", home, "--media", "--to", "asf", "-o", out)
        done, files = validate(sessum, out), [lines(file) for file in out.iterdir()]
    expect(done.returncode == 0, (done.stdout + done.stderr)[:400])
    entries = [entry for file in files for entry in file[1:]]
    expect_all_hashes_verified(done.stderr, entries)

    linked = sorted(entry["session"] for entry in entries if entry["type"] == "link")
    expect(linked == sorted(file[0]["id"] for file in files if "spawned_by" in file[0]), "links and files differ")
    found = tokens(entries)
    for name, count in (truth_of(case).get("usage") or {}).items():
        expect(count in (None, found[name]), f"{name} is {found[name]}, and should be {count}")


def checks(sessum: Sessum, shared: Path) -> Iterator[tuple[str, Callable[[], None]]]:
    files = sorted(shared.glob("public/asf/*/*.jsonl"))
    yield "public files", partial(expect, FAULTS.keys() < {file.name for file in files}, "some are missing")
    for file in files:
        yield f"{file.name} verdict", partial(verdict, sessum, file)
        if file.name not in FAULTS:
            yield f"{file.name} changed byte", partial(changed_byte, sessum, file)
    for case in cases(shared / "recordings", shared / "public"):
        yield name_of(case), partial(export, sessum, case)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessum", type=Sessum, help="the program")
    parser.add_argument("shared", type=Path, help="holds public/asf and recordings/HARNESS/CASE/home")
    arguments = parser.parse_args()
    conclude(checks(arguments.sessum, arguments.shared))


if __name__ == "__main__":
    main()
