#!/usr/bin/env python3
"""Writes invented histories into OUT/home, and the totals that they hold into OUT/truth.json.

Tool output is cut from this Python's own library, for the escapes that source code needs in JSON.
"""

import argparse
import base64
import json
import random
import sysconfig
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

SOURCE = "".join(file.read_text("utf-8", "replace") for file in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
PROSE = 'Let me look at how the "retry" loop ends; the café menu → 注文 page fails only after a timeout.\n' * 200
CLAUDE = "claude-sonnet-4-5"
YEAR_2026 = 1_767_225_600_000

Record = dict[str, object]
Written = Iterator[tuple[str, str]]


class Step(NamedTuple):
    """A model call. The first of a turn has a prompt, and all but the last read a file."""

    name: str
    time: int
    prompt: str
    picture: str
    reply: str
    file: str
    result: str
    fresh_input: int
    cache_read: int
    cache_write: int
    output: int


def invent(dice: random.Random, calls: int, writes_cache: bool) -> list[Step]:
    def about(median: int, spread: float = 1.0) -> int:
        return 1 + int(median * min(dice.lognormvariate(0, spread), 60))

    steps: list[Step] = []
    clock = YEAR_2026 + dice.randrange(300 * 86_400_000)
    for left in reversed(range(calls)):
        clock += 5000 + about(9000)
        opens_turn = not steps or not steps[-1].file
        start = dice.randrange(len(SOURCE) // 2)
        step = Step(
            name=dice.randbytes(12).hex(),
            time=clock,
            prompt=PROSE[: about(150)].strip() if opens_turn else "",
            picture=base64.b64encode(dice.randbytes(90_000)).decode() if opens_turn and dice.random() < 0.02 else "",
            reply=PROSE[: about(200)],
            file=f"lib/part{dice.randrange(99)}.py" if left and dice.random() < 0.85 else "",
            result=SOURCE[start : start + about(1500, 1.3)],
            fresh_input=about(60),
            cache_read=about(30_000, 0.3),
            cache_write=about(900) if writes_cache else 0,
            output=about(300),
        )
        steps.append(step)
    return steps


def stamp(milliseconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(milliseconds // 1000)) + f".{milliseconds % 1000:03}Z"


def spell(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))


def lines(records: Iterable[Record]) -> str:
    return "".join(spell(record) + "\n" for record in records)


def words(text: str, kind: str = "text") -> Record:
    return {"type": kind, "text": text}


def typed(step: Step, text: str) -> list[Record]:
    source = {"type": "base64", "media_type": "image/png", "data": step.picture}
    return [words(text), {"type": "image", "source": source}] if step.picture else [words(text)]


def answer(step: Step, tool: str, arguments: Record) -> list[Record]:
    use: Record = {"type": "tool_use", "id": f"toolu_{step.name}", "name": tool, "input": arguments}
    return [words(step.reply), use] if step.file else [words(step.reply)]


def folder_of(project: str) -> str:
    return f"/code/{project}"


def claude_code(session: str, project: str, steps: list[Step]) -> Written:
    records: list[Record] = []

    def add(role: str, at: int, message: Record, **more: object) -> None:
        head = {"parentUuid": records[-1]["uuid"] if records else None, "isSidechain": False, "cwd": folder_of(project)}
        body = {"sessionId": session, "version": "2.1.0", "type": role, "message": {"role": role, **message}}
        records.append({**head, **body, "uuid": f"{session[:28]}{len(records):08x}", "timestamp": stamp(at), **more})

    for step in steps:
        if step.prompt:
            add("user", step.time, {"content": typed(step, step.prompt)})
        usage = {
            "input_tokens": step.fresh_input,
            "cache_read_input_tokens": step.cache_read,
            "cache_creation_input_tokens": step.cache_write,
            "output_tokens": step.output,
        }
        for block in answer(step, "Read", {"file_path": step.file}):
            message: Record = {"id": f"msg_{step.name}", "model": CLAUDE, "content": [block], "usage": usage}
            add("assistant", step.time + 900, message, requestId=f"req_{step.name}")
        if step.file:
            result = {"type": "tool_result", "tool_use_id": f"toolu_{step.name}", "content": step.result}
            again = {"type": "text", "file": {"filePath": step.file, "content": step.result}}
            add("user", step.time + 950, {"content": [result]}, toolUseResult=again)
    yield f".claude/projects/{folder_of(project).replace('/', '-')}/{session}.jsonl", lines(records)


def codex(session: str, project: str, steps: list[Step]) -> Written:
    began, so_far = stamp(steps[0].time), Counter[str]()

    def payloads(step: Step) -> Iterator[tuple[str, Record]]:
        if step is steps[0]:
            yield (
                "session_meta",
                {"id": session, "timestamp": began, "cwd": folder_of(project), "cli_version": "0.60.0"},
            )
        if step.prompt:
            content = [words(step.prompt, "input_text")]
            if step.picture:
                content.append({"type": "input_image", "image_url": f"data:image/png;base64,{step.picture}"})
            yield "response_item", {"type": "message", "role": "user", "content": content}
            yield "event_msg", {"type": "user_message", "message": step.prompt}
        yield "turn_context", {"cwd": folder_of(project), "approval_policy": "on-request", "model": "gpt-5"}
        yield "event_msg", {"type": "agent_message", "message": step.reply}
        yield "response_item", {"type": "message", "role": "assistant", "content": [words(step.reply, "output_text")]}
        call = {"call_id": f"call_{step.name}"}
        if step.file:
            arguments = spell({"command": ["cat", step.file]})
            yield "response_item", {"type": "function_call", "name": "shell", "arguments": arguments, **call}
            output = f"Exit code: 0\nWall time: 0 seconds\nOutput:\n{step.result}"
            yield "response_item", {"type": "function_call_output", "output": output, **call}
        sent = step.fresh_input + step.cache_read
        last = {"input_tokens": sent, "cached_input_tokens": step.cache_read, "output_tokens": step.output}
        last["total_tokens"] = sent + step.output
        so_far.update(last)
        yield "event_msg", {"type": "token_count", "info": {"total_token_usage": so_far, "last_token_usage": last}}

    text = lines(
        {"timestamp": stamp(step.time), "type": kind, "payload": payload}
        for step in steps
        for kind, payload in payloads(step)
    )
    day, second = began[:10].replace("-", "/"), began[:19].replace(":", "-")
    yield f".codex/sessions/{day}/rollout-{second}-{session}.jsonl", text


def cline_sdk(session: str, project: str, steps: list[Step]) -> Written:
    name, messages = f"{steps[0].time}_{session[:5]}", list[Record]()
    for step in steps:
        if step.prompt:
            content = [words(f'<user_input mode="act">{step.prompt}</user_input>')]
            messages.append({"id": f"ask_{step.name}", "role": "user", "content": content, "ts": step.time})
        metrics = {
            "inputTokens": step.fresh_input + step.cache_read + step.cache_write,
            "outputTokens": step.output,
            "cacheReadTokens": step.cache_read,
            "cacheWriteTokens": step.cache_write,
        }
        content = answer(step, "read_files", {"files": [{"path": step.file}]})
        billed = {"modelInfo": {"id": CLAUDE, "provider": "anthropic"}, "metrics": metrics}
        messages.append({"id": step.name, "role": "assistant", "content": content, "ts": step.time + 900, **billed})
        if step.file:
            read = [{"query": step.file, "result": step.result, "success": True}]
            content = [{"type": "tool_result", "tool_use_id": f"toolu_{step.name}", "content": read}]
            messages.append({"id": f"got_{step.name}", "role": "user", "content": content, "ts": step.time + 950})
    manifest = {"version": 1, "session_id": name, "started_at": stamp(steps[0].time), "cwd": folder_of(project)}
    stem = f".cline/data/sessions/{name}/{name}"
    yield f"{stem}.json", spell({**manifest, "status": "completed", "provider": "anthropic", "model": CLAUDE}, 2)
    yield f"{stem}.messages.json", spell({"version": 1, "agent": "lead", "sessionId": name, "messages": messages}, 2)


def cline_classic(_session: str, project: str, steps: list[Step]) -> Written:
    history: list[Record] = []
    view: list[Record] = []
    details = f"<environment_details>\n# Current Working Directory ({folder_of(project)}) Files\n</environment_details>"

    def say(at: int, kind: str, text: str) -> None:
        about = {"modelInfo": {"providerId": "anthropic", "modelId": CLAUDE}}
        shown = {"ts": at, "type": "say", "say": kind, "text": text, "conversationHistoryIndex": len(history) - 1}
        view.append(shown | about)

    for before, step in zip([steps[0], *steps], steps, strict=False):
        sent = f"[read_file for '{before.file}'] Result:\n{before.result}"
        if step.prompt:
            kind, tag = ("user_feedback", "feedback") if history else ("task", "task")
            say(step.time, kind, step.prompt)
            sent = f"<{tag}>\n{step.prompt}\n</{tag}>"
        bill = {"tokensIn": step.fresh_input, "tokensOut": step.output}
        bill |= {"cacheWrites": step.cache_write, "cacheReads": step.cache_read}
        say(step.time + 10, "api_req_started", spell({"request": f"{sent}\n\n{details}", **bill, "cost": 0.01}))
        history.append({"role": "user", "content": [*typed(step, sent), words(details)]})
        say(step.time + 900, "text" if step.file else "completion_result", step.reply)
        reply = f"<attempt_completion>\n<result>{step.reply}</result>\n</attempt_completion>"
        if step.file:
            reply = f"{step.reply}\n<read_file>\n<path>{step.file}</path>\n</read_file>"
        history.append({"role": "assistant", "content": [words(reply)]})
    task = f".config/Code/User/globalStorage/saoudrizwan.claude-dev/tasks/{steps[0].time}"
    yield f"{task}/ui_messages.json", spell(view)
    yield f"{task}/api_conversation_history.json", spell(history)


HARNESSES: dict[str, Callable[[str, str, list[Step]], Written]] = {
    "claude-code": claude_code,
    "codex": codex,
    "cline-sdk": cline_sdk,
    "cline-classic": cline_classic,
}


def fill(home: Path, harness: str, size: float, calls: int | None) -> Counter[str]:
    dice, totals, starts = random.Random(harness), Counter[str](), set[int]()
    while totals["bytes"] < size:
        steps = invent(dice, calls or min(1 + int(dice.lognormvariate(3, 1.1)), 2000), harness != "codex")
        # Classic Cline names a task by its first millisecond.
        if steps[0].time in starts:
            continue
        starts.add(steps[0].time)
        session = str(uuid.UUID(bytes=dice.randbytes(16), version=4))
        for name, text in HARNESSES[harness](session, f"shop{dice.randrange(25)}", steps):
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            totals["bytes"] += (home / name).write_bytes(text.encode())
        totals.update(sessions=1, llm_calls=len(steps))
        for count in ("fresh_input", "cache_read", "cache_write", "output"):
            totals[count] += sum(getattr(step, count) for step in steps)
    return totals


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--megabytes", type=float, default=1000, help="at least this much, split among the harnesses")
    parser.add_argument("--harness", nargs="+", choices=HARNESSES, default=list(HARNESSES))
    parser.add_argument("--calls", type=int, help="of each session, instead of a number that varies")
    asked = parser.parse_args()
    share = asked.megabytes * 1e6 / len(asked.harness)
    truth = {harness: fill(asked.out / "home", harness, share, asked.calls) for harness in asked.harness}
    (asked.out / "truth.json").write_text(spell(truth, 2) + "\n", "utf-8")


if __name__ == "__main__":
    main()
