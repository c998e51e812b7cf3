#!/usr/bin/env python3
"""Checks `--to otlp` on recorded histories: the official protobuf definitions parse it, and its tokens are true."""

import argparse
import base64
import json
import tempfile
from functools import partial
from pathlib import Path

from google.protobuf.json_format import ParseDict, ParseError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from program import Json, Mismatch, Sessum, cases, conclude, expect, name_of, truth_of

# The attributes for all input, cache reads, cache writes and output, in each convention.
TOKENS = {
    "gen_ai.usage.": ("input_tokens", "cache_read.input_tokens", "cache_write.input_tokens", "output_tokens"),
    "llm.token_count.": ("prompt", "prompt_details.cache_read", "prompt_details.cache_write", "completion"),
}


def with_base64_ids(member: Json) -> Json:
    """OTLP writes ids in hex, which protobuf's own parser would misread as base64."""
    for key, size in (("traceId", 16), ("spanId", 8), ("parentSpanId", 8)):
        if key in member:
            raw = bytes.fromhex(member[key])
            expect(len(raw) == size and any(raw), f"{key} is not an id")
            member[key] = base64.b64encode(raw).decode()
    return member


def parsed(export: bytes) -> list[Span]:
    spans: list[Span] = []
    for line in export.splitlines():
        try:
            request = ParseDict(json.loads(line, object_hook=with_base64_ids), ExportTraceServiceRequest())
        except ParseError as error:
            raise Mismatch(str(error)[:300]) from error
        spans += (span for resource in request.resource_spans for scope in resource.scope_spans for span in scope.spans)
    return spans


def check(sessum: Sessum, case: Path, flags: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        export = Path(scratch, "traces.jsonl")
        sessum.output("convert", case / "home", "--to", "otlp", "-o", export, *flags)
        sessum.output("validate", export)
        spans = parsed(export.read_bytes())
    expect(spans, "there are no spans")
    attributes = [attribute for span in spans for attribute in span.attributes]
    for attribute in attributes:
        if attribute.key.endswith(".messages"):
            expect(flags, "content went out unasked")
            expect(all(message["parts"] for message in json.loads(attribute.value.string_value)), "an empty message")

    truth = truth_of(case).get("usage") or {}
    for prefix, names in TOKENS.items():
        given, read, written, output = (
            sum(attribute.value.int_value for attribute in attributes if attribute.key == prefix + name)
            for name in names
        )
        found = {"fresh_input": given - read - written, "cache_read": read, "cache_write": written, "output": output}
        for name, count in found.items():
            expect(truth.get(name) in (None, count), f"{name} by {prefix}* is {count}, not {truth.get(name)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessum", type=Sessum, help="the program")
    parser.add_argument("folders", type=Path, nargs="+", help="each holds HARNESS/CASE/home")
    arguments = parser.parse_args()
    conclude(
        (" ".join([name_of(case), *flags]), partial(check, arguments.sessum, case, flags))
        for case in cases(*arguments.folders)
        for flags in ([], ["--content", "all"])
    )


if __name__ == "__main__":
    main()
