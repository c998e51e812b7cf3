#!/usr/bin/env python3
"""Checks the exports of recorded histories: against the committed schema, and by reading them back."""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

from jsonschema import Draft202012Validator
from program import Json, Sessum, cases, conclude, expect, name_of

SCHEMA = json.loads((Path(__file__).parent.parent / "schemas/session.schema.json").read_text(encoding="utf-8"))


def valid(sessum: Sessum, home: Path, scratch: Path) -> None:
    """Passes our validator, and one that shares no code with it."""
    export = scratch / "export.jsonl"
    sessum.output("convert", home, "--media", "-o", export)
    sessum.output("validate", export)
    for number, line in enumerate(export.read_bytes().splitlines(), 1):
        for error in Draft202012Validator(SCHEMA).iter_errors(json.loads(line)):
            expect(False, f"line {number}: {error.json_path}: {error.message[:200]}")


def same_again(sessum: Sessum, home: Path, scratch: Path) -> None:
    export = scratch / "export.jsonl"
    sessum.output("convert", home, "-o", export)
    expect(sessum.output("convert", export) == export.read_bytes(), "converting the export changed it")


def conversation(session: Json) -> list[tuple[str, ...]]:
    """What one would carry on from: the main thread's prompts, replies and tool calls, less what was rewound."""
    said: list[tuple[str, ...]] = []
    for span in session["spans"]:
        if span.get("thread_id") or span["abandoned"]:
            continue
        text = "\n".join(block["text"] for block in span.get("content", []) if block["type"] == "text")
        if span["kind"] == "tool":
            given = json.loads(span.get("input", "{}"))
            arguments = json.dumps(given if isinstance(given, dict) else {"input": given}, sort_keys=True)
            said.append(("tool", span["name"], arguments, span["outcome"].replace("unanswered", "error")))
        elif text and (span.get("origin") in ("person", "agent") or span.get("purpose") == "conversation"):
            said.append((span["kind"], text))
    return said


def kept_by_mcphost(sessum: Sessum, home: Path, scratch: Path) -> None:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    sessum.output("convert", home, "--to", "mcphost", "-o", folder)
    for session in sessum.lines("convert", home):
        files = list(folder.glob(f"*{session['id']}.json"))
        before = conversation(session)
        after = [said for file in files for copy in sessum.lines("convert", file) for said in conversation(copy)]
        differences = [(was, now) for was, now in zip(before, after, strict=False) if was != now]
        expect(before == after, f"{len(before)} became {len(after)}: {str(differences[:1])[:300]}")
        for messages in (json.loads(file.read_bytes())["messages"] for file in files):
            calls = [call["id"] for message in messages for call in message.get("tool_calls", [])]
            results = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
            expect(calls == results and len(set(calls)) == len(calls), "a call lacks a result of its own")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessum", type=Sessum, help="the program")
    parser.add_argument("folders", type=Path, nargs="+", help="each holds HARNESS/CASE/home")
    arguments = parser.parse_args()
    Draft202012Validator.check_schema(SCHEMA)
    with tempfile.TemporaryDirectory() as scratch:
        conclude(
            (
                f"{name_of(case)} {check.__name__}",
                partial(check, arguments.sessum, case / "home", Path(scratch)),
            )
            for case in cases(*arguments.folders)
            for check in (valid, same_again, kept_by_mcphost)
        )


if __name__ == "__main__":
    main()
