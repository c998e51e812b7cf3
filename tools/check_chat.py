#!/usr/bin/env python3
"""Checks `--to chat` on recorded histories: the chat templates of current models render every line, whole."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import NoReturn

from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from program import Json, Mismatch, Sessum, cases, conclude, expect, name_of

# Files of the `trl` package. Each raises an error on a role out of place, or on arguments that are no object.
TEMPLATES = ("qwen3_6", "qwen3_8", "glm5", "glm5_3", "gemma4_v10", "mistral_large_4")
FLAGS = (["--object-arguments"], ["--object-arguments", "--reasoning", "--split-at-compactions"])


def refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)


def load(name: str) -> Template:
    """Compiles a template with the settings and helpers that `transformers` gives it."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    environment.globals["raise_exception"] = refuse
    path = Path(str(distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")))
    return environment.from_string(path.read_text(encoding="utf-8"))


def must_show(messages: list[Json]) -> Iterator[str]:
    """The texts that no template may drop. Some keep reasoning only after the last prompt."""
    last_prompt = max(place for place, message in enumerate(messages) if message["role"] == "user")
    for place, message in enumerate(messages):
        yield message["content"]
        if place > last_prompt:
            yield message.get("reasoning_content", "")
        for call in message.get("tool_calls", []):
            yield call["function"]["name"]
            for name, value in call["function"]["arguments"].items():
                yield name
                if isinstance(value, str):
                    yield value


def renders(template: Template, messages: list[Json]) -> None:
    try:
        rendered = template.render(messages=messages, bos_token="<s>", eos_token="</s>")
    except (TemplateError, TypeError) as error:
        raise Mismatch(str(error)[:200]) from error
    for text in map(str.strip, must_show(messages)):
        as_json = json.dumps(text, ensure_ascii=False)[1:-1]
        expect(text in rendered or as_json in rendered, f"{text[:80]!r} is not in what was rendered")


def has_every_reply(sessum: Sessum, home: Path, lines: list[Json]) -> None:
    """The replies that have weight are those of the sessions: each once, with its tool calls."""
    expected: list[str] = []
    for session in sessum.lines("convert", home):
        for span in session["spans"]:
            if span["inherited"] or span["abandoned"]:
                continue
            text = "\n".join(block["text"] for block in span.get("content", []) if block["type"] == "text")
            if span["kind"] == "tool":
                expected.append(span["name"])
            elif span.get("purpose") == "conversation" and text.strip():
                expected.append(text)
    found: list[str] = []
    for message in (message for line in lines for message in line["messages"]):
        if message["role"] == "assistant" and message.get("weight") != 0:
            found += [message["content"]] if message["content"] else []
            found += (call["function"]["name"] for call in message.get("tool_calls", []))
    expect(sorted(found) == sorted(expected), f"{len(found)} replies and calls, and not the {len(expected)} expected")


def check(sessum: Sessum, templates: dict[str, Template], home: Path, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        export = Path(scratch, "chat.jsonl")
        export.write_bytes(sessum.output("convert", home, "--to", "chat", *flags))
        lines = [json.loads(line) for line in export.read_bytes().splitlines()]
        if lines:
            sessum.output("validate", export)
    has_every_reply(sessum, home, lines)
    for number, line in enumerate(lines, 1):
        for name, template in templates.items():
            try:
                renders(template, line["messages"])
            except Mismatch as mismatch:
                raise Mismatch(f"line {number} in {name}: {mismatch}") from mismatch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessum", type=Sessum, help="the program")
    parser.add_argument("folders", type=Path, nargs="+", help="each holds HARNESS/CASE/home")
    arguments = parser.parse_args()
    templates = {name: load(name) for name in TEMPLATES}
    conclude(
        (
            " ".join([name_of(case), *flags]),
            partial(check, arguments.sessum, templates, case / "home", flags),
        )
        for case in cases(*arguments.folders)
        for flags in FLAGS
    )


if __name__ == "__main__":
    main()
