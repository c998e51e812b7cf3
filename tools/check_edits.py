#!/usr/bin/env python3
"""Checks the edits of Claude Code's histories against the patches that are stored in them.

Usage: check_edits.py SESSUM FOLDER
"""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from program import Json, Sessum, cases, conclude, expect

# A file's path, and the lines that it gained and lost.
Counts = tuple[str, int, int]


def records(home: Path) -> Iterator[Json]:
    for log in sorted(home.rglob("*.jsonl")):
        for line in log.read_bytes().split(b"\n"):
            if b'"structuredPatch"' in line:
                yield json.loads(line)


def count(result: Json) -> Counts:
    if result.get("type") == "create":
        content = result["content"]
        return result["filePath"], content.count("\n") + (content[-1:] not in ("", "\n")), 0
    marks = [line[:1] for hunk in result["structuredPatch"] for line in hunk["lines"]]
    return result["filePath"], marks.count("+"), marks.count("-")


def stored(home: Path) -> dict[str, Counts]:
    """By the id of the call."""
    patches = {}
    for record in records(home):
        result = record.get("toolUseResult")
        if isinstance(result, dict) and "structuredPatch" in result:
            patches[record["message"]["content"][0]["tool_use_id"]] = count(result)
    return patches


def check(sessum: Sessum, home: Path, patches: dict[str, Counts]) -> None:
    sessions = sessum.lines("convert", home)
    listed = {it["id"]: it["summary"] for it in json.loads(sessum.output("list", "--json", home))["sessions"]}
    found = set()
    for session in sessions:
        tools = [span for span in session["spans"] if span["kind"] == "tool"]
        for tool in tools:
            if (patch := patches.get(tool.get("call_id"))) is not None:
                found.add(tool["call_id"])
                edits = [(it["path"], it.get("lines_added"), it.get("lines_removed")) for it in tool.get("edits", [])]
                expect(edits == [patch], f"{tool['call_id']} has {edits}, not {patch}")
        own = [edit for tool in tools if not tool.get("inherited") for edit in tool.get("edits", [])]
        for name in ("lines_added", "lines_removed"):
            totals = {sum(edit.get(name, 0) for edit in own), session["summary"].get(name) or 0}
            totals.add(listed[session["id"]].get(name) or 0)
            expect(len(totals) == 1, f"the edits, the summary and the list of {session['id']} differ in {name}")
    expect(found == patches.keys(), f"no spans for {sorted(patches.keys() - found)}")


def main() -> None:
    sessum, folder = Sessum(sys.argv[1]), Path(sys.argv[2])
    homes = [case / "home" for case in cases(folder.parent) if case.parent == folder]
    patches = {home: found for home in homes if (found := stored(home))}
    print(f"{sum(map(len, patches.values()))} stored patches")
    conclude((home.parent.name, partial(check, sessum, home, found)) for home, found in patches.items())


if __name__ == "__main__":
    main()
