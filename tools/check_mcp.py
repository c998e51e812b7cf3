#!/usr/bin/env python3
"""Lists and calls every tool of `sessum mcp` with the official client, and looks for a planted key in the answers.

Usage: check_mcp.py SESSUM FIXTURES
"""

import asyncio
import json
import sys
from functools import partial
from pathlib import Path

from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters
from mcp.types import TextContent
from program import Json, Sessum, conclude, expect

KEY = "ghp_" + "q7W3e9R1t5Y8" * 3
MAX_BYTES = 20_000
LISTS = {"search": "hits", "list_sessions": "sessions", "show_session": "entries", "usage": "rows"}


def plant(home: Path) -> None:
    """Writes a Claude Code session that has the key in each place that an answer quotes."""
    contents: list[tuple[str, Json]] = [
        ("user", {"type": "text", "text": f"Deploy quokka with {KEY}"}),
        ("assistant", {"type": "tool_use", "id": "toolu_1", "name": "Bash", "input": {"command": f"quokka {KEY}"}}),
        ("user", {"type": "tool_result", "tool_use_id": "toolu_1", "content": f"quokka took {KEY}\n" * 2000}),
        ("assistant", {"type": "text", "text": f"The quokka has {KEY}."}),
    ]
    log = home / ".claude/projects/-work-zoo/planted.jsonl"
    log.parent.mkdir(parents=True)
    with log.open("w") as lines:
        for number, (role, block) in enumerate(contents):
            message: Json = {"role": role, "content": [block]}
            if role == "assistant":
                message |= {"id": f"msg_{number}", "model": "tiny", "usage": {"input_tokens": 5, "output_tokens": 2}}
            line = {
                "parentUuid": f"planted-{number - 1}" if number else None,
                "isSidechain": False,
                "sessionId": "planted",
                "cwd": f"/work/{KEY}",
                "gitBranch": KEY,
                "type": role,
                "message": message,
                "uuid": f"planted-{number}",
                "timestamp": f"2026-03-01T12:00:0{number}Z",
            }
            print(json.dumps(line), file=lines)


class Conversation:
    """A client, and the text of every answer that it got."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.texts: list[str] = []

    async def items(self, tool: str, **arguments: object) -> list[Json]:
        """The items of every page."""
        items: list[Json] = []
        while True:
            result = await self.client.call_tool(tool, arguments)
            (content,) = result.content
            text = content.text if isinstance(content, TextContent) else ""
            expect(not result.is_error, f"{tool}: {text}")
            expect(len(text.encode()) <= MAX_BYTES, f"{tool} answered with {len(text.encode())} bytes")
            self.texts.append(text)
            page = json.loads(text)
            items += page[LISTS[tool]]
            if "next_cursor" not in page:
                return items
            arguments["cursor"] = page["next_cursor"]


async def call_every_tool(client: Client, session_ids: list[str]) -> list[str]:
    tools = (await client.list_tools()).tools
    expect([tool.name for tool in tools] == list(LISTS), f"the tools are {[tool.name for tool in tools]}")
    for tool in tools:
        Draft202012Validator.check_schema(tool.input_schema)
        expect(tool.description and tool.annotations and tool.annotations.read_only_hint, f"{tool.name} lacks a part")
    expect((await client.call_tool("search", {})).is_error, "a search without a query is no error")

    conversation = Conversation(client)
    sessions = await conversation.items("list_sessions", limit=200)
    expect([session["session_id"] for session in sessions] == session_ids, "the sessions are not those of `list`")
    hits = await conversation.items("search", query="quokka", session_id="planted", limit=2)
    expect([hit["place"] for hit in hits] == ["prompt", "reply", "tool_input"], f"the hits are {hits}")
    for hit in hits:
        entries = await conversation.items("show_session", session_id=hit["session_id"], span_id=hit["span_id"])
        expect(entries[0]["span_id"] == hit["span_id"], "show_session does not begin at the hit")
    rows = await conversation.items("usage", by=["session", "project", "branch"], limit=200)
    tokens = [row["usage"]["output"] for row in rows if row["session"] == hits[0]["session_id"]]
    expect(tokens == [4], f"the planted session has {tokens} output tokens")
    await conversation.items("search", query=KEY[:10])
    return conversation.texts


def check(sessum: Sessum, mode: str, paths: list[str], flags: list[str]) -> None:
    session_ids = [session["id"] for session in json.loads(sessum.output("list", "--json", *paths))["sessions"]]
    server = StdioServerParameters(command=sessum.path, args=["mcp", *paths, *flags], env=sessum.environment)

    async def converse() -> list[str]:
        async with Client(server, mode=mode, read_timeout_seconds=120) as client:
            expect((client.protocol_version == "2025-11-25") == (mode == "legacy"), f"got {client.protocol_version}")
            return await call_every_tool(client, session_ids)

    answers = "".join(asyncio.run(converse())).lower()
    if flags:
        expect(KEY.lower() in answers, "the key is not even found with --no-redact")
    else:
        expect(KEY[4:16].lower() not in answers and "[redacted:" in answers, "the key is in an answer")


def main() -> None:
    sessum, fixtures = Sessum(sys.argv[1]), str(Path(sys.argv[2]).resolve())
    home = sessum.environment["HOME"]
    plant(Path(home))
    conclude(
        [
            ("without a handshake, on the fixtures", partial(check, sessum, "auto", [home, fixtures], [])),
            ("with a handshake, on the home", partial(check, sessum, "legacy", [], [])),
            ("--no-redact", partial(check, sessum, "auto", [], ["--no-redact"])),
        ]
    )


if __name__ == "__main__":
    main()
