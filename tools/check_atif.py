#!/usr/bin/env python3
"""Writes each recording as ATIF, and checks it with Harbor's own validator, against the truth, and by reading it back."""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harbor.utils.trajectory_validator import TrajectoryValidator
from program import Json, Sessum, cases, conclude, expect, name_of, truth_of


def steps(trajectory: Json) -> Iterator[Json]:
    yield from trajectory["steps"]
    for child in trajectory.get("subagent_trajectories", []):
        yield from steps(child)


def tokens(metrics: Json) -> dict[str, int]:
    read, written = metrics.get("cached_tokens", 0), metrics.get("extra", {}).get("cache_creation_input_tokens", 0)
    fresh = metrics.get("prompt_tokens", 0) - read - written
    return {
        "fresh_input": fresh,
        "cache_read": read,
        "cache_write": written,
        "output": metrics.get("completion_tokens", 0),
    }


def record(sessions: list[Json]) -> Json:
    """What the spans that count say, and what they add up to."""
    said: list[str] = []
    totals: Counter[str] = Counter()
    for session in sessions:
        summary = session["summary"]
        totals.update({name: summary[name] for name in ("llm_calls", "tool_calls", "tool_errors", "tool_refusals")})
        totals.update(summary.get("usage", {}))
        for span in session["spans"]:
            is_words = span.get("origin") in ("person", "agent") or span.get("purpose") == "conversation"
            if is_words and not span["inherited"]:
                said.append("\n".join(block["text"] for block in span["content"] if block["type"] == "text"))
    return {"said": sorted(said), "totals": +totals}


def check(sessum: Sessum, case: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        sessum.output("convert", case / "home", "--to", "atif", "-o", folder)
        sessum.output("validate", folder)
        counted: Counter[str] = Counter()
        for file in Path(folder).iterdir():
            validator = TrajectoryValidator()
            expect(validator.validate(file), f"Harbor refuses it: {validator.get_errors()[:2]}")
            for step in steps(json.loads(file.read_bytes())):
                counted.update(tokens(step.get("metrics", {})))
        truth = truth_of(case).get("usage") or {}
        expect(all(count in (None, counted[name]) for name, count in truth.items()), f"{counted}, should be {truth}")
        before, after = record(sessum.lines("convert", case / "home")), record(sessum.lines("convert", folder))
        expect(before == after, f"read back, {before['totals']} became {after['totals']}, or the words changed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessum", type=Sessum, help="the program")
    parser.add_argument("folders", type=Path, nargs="+", help="each holds HARNESS/CASE/home")
    arguments = parser.parse_args()
    conclude((name_of(case), partial(check, arguments.sessum, case)) for case in cases(*arguments.folders))


if __name__ == "__main__":
    main()
