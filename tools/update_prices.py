#!/usr/bin/env python3
"""Rewrites the built-in prices in core/src/pricing/data from the newest `genai-prices` and `litellm` on PyPI.

Each line of a table is a provider, a row in its project's own published form, the row's id and its other names,
with tabs between. Only what sessum reads is kept. A row that its project has dropped stays, since histories still
name its model. Read the diff, and run the tests.
"""

import copy
import dataclasses
import datetime
import decimal
import hashlib
import importlib
import importlib.metadata
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent.parent / "core/src/pricing/data"

Json = dict[str, Any]

GENAI_PRICES = {
    "input_mtok",
    "cache_read_mtok",
    "cache_write_mtok",
    "cache_write_1h_mtok",
    "output_mtok",
    "output_reasoning_mtok",
    "requests_kcount",
    "web_searches_kcount",
}

LITELLM_FIELDS = re.compile(
    r"((in|out)put_cost_per_(reasoning_)?token|cache_(read|creation)_input_token_cost(_above_1hr)?)"
    r"(_above_\d+k_tokens)?(_priority|_flex|_batches|_ultrafast)?"
    r"|input_cost_per_request|search_context_cost_per_query|(tiered|off_peak|scheduled)_pricing"
    r"|provider_specific_entry|regional_processing_uplift_multiplier_\w+"
)

# Makers, and hosts that genai-prices lacks. A gateway's rows often have no cache rates, so the maker's are closer.
LITELLM_PROVIDERS = {
    "anthropic",
    "cognition",
    "dashscope",
    "deepinfra",
    "deepseek",
    "gemini",
    "meta",
    "minimax",
    "mistral",
    "moonshot",
    "nebius",
    "openai",
    "sambanova",
    "xai",
    "xiaomi_mimo",
    "zai",
}


@dataclasses.dataclass
class Row:
    provider: str
    id: str
    names: list[str]
    fields: Json

    def line(self) -> str:
        others = dict.fromkeys(name.lower() for name in self.names if name.lower() != self.id.lower())
        return "\t".join([self.provider, json.dumps(self.fields, separators=(",", ":")), self.id, *others])


def plain(value: Any) -> Any:
    """The published JSON of one of the objects that the `genai-prices` package holds its table in."""
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, decimal.Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if type(value).__name__ == "ModelPrice":
        return {name: plain(price) for name, price in vars(value).items() if name in GENAI_PRICES and price is not None}
    if hasattr(value, "__dataclass_fields__"):
        return {name.rstrip("_"): plain(member) for name, member in vars(value).items() if member is not None}
    return value


def literals(clause: Json) -> Iterator[str]:
    """The names in a `match`. sessum takes each whole, and has its own rules for what the patterns add."""
    for kind, value in clause.items():
        if kind in ("or", "and"):
            for inner in value:
                yield from literals(inner)
        elif kind != "regex":
            yield value


def periods(row: Row) -> list[Json]:
    prices = row.fields["prices"]
    return prices if isinstance(prices, list) else [{"prices": prices}]


def genai_rows() -> list[Row]:
    rows = []
    for provider in importlib.import_module("genai_prices.data").providers:
        for model in plain(provider.models):
            row = Row(provider.id, model["id"], list(literals(model["match"])), {"prices": model["prices"]})
            if variants := [variant for variant in model.get("price_variants", []) if variant["prices"]]:
                row.fields["price_variants"] = variants
            if any("output_mtok" in period["prices"] for period in periods(row)):
                rows.append(row)
    return rows


def litellm_rows(package: Path) -> list[Row]:
    rows = []
    for name, model in json.loads((package / "model_prices_and_context_window_backup.json").read_bytes()).items():
        fields = {field: value for field, value in model.items() if LITELLM_FIELDS.fullmatch(field)}
        # A price of zero there often means that none is known.
        is_priced = fields.get("output_cost_per_token") or fields.get("tiered_pricing")
        provider = model.get("litellm_provider")
        if provider in LITELLM_PROVIDERS and model.get("mode") in ("chat", "responses") and is_priced:
            rows.append(Row(provider, name.removeprefix(f"{provider}/"), [], fields))
    return rows


# Corrections to genai-prices. They use two additions to its form: a variant may have a `factor` in place of prices,
# and a constraint may have a date, hours and `weekdays` at once.


def find(rows: list[Row], provider: str, model: str) -> Row:
    for row in rows:
        if (row.provider, row.id) == (provider, model):
            return row
    sys.exit(f"genai-prices no longer has {provider}/{model}, which a correction needs")


def add_factor(row: Row, when: Json, factor: float) -> None:
    variants = row.fields.setdefault("price_variants", [])
    if all(variant["when"] != when for variant in variants):
        variants.append({"when": when, "factor": factor})


def add_sonnet_4_long_context(rows: list[Row]) -> None:
    """Above 200,000 tokens it cost what Sonnet 4.5 does, as litellm's rows for it on Bedrock have."""
    tiered = find(rows, "anthropic", "claude-sonnet-4-5").fields["prices"]
    for row in rows:
        if row.provider != "github-copilot" and re.search(r"claude-(sonnet-4(-0|-20250514.*)?|4-sonnet)$", row.id):
            prices = row.fields["prices"]
            for name, price in prices.items():
                if isinstance(tiered[name], dict) and tiered[name]["base"] == price:
                    prices[name] = tiered[name]


def add_early_fast_mode(rows: list[Row]) -> None:
    """Anthropic has withdrawn it for these models. OpenRouter's rows still have its price."""
    for version in ("4.6", "4.7"):
        row = find(rows, "anthropic", f"claude-opus-{version.replace('.', '-')}")
        fast = find(rows, "openrouter", f"anthropic/claude-opus-{version}-fast")
        factor = periods(fast)[0]["prices"]["input_mtok"] / periods(row)[-1]["prices"]["input_mtok"]
        add_factor(row, {"speed": "fast"}, factor)


def add_us_inference(rows: list[Row], litellm: list[Row]) -> None:
    """litellm has one factor for every model that offers it, but is late with the newest models."""
    entries = [row.fields.get("provider_specific_entry", {}) for row in litellm if row.provider == "anthropic"]
    factors = {entry["us"] for entry in entries if "us" in entry}
    if len(factors) != 1:
        sys.exit(f"litellm no longer has one factor for inference in the US: {factors}")
    for row in rows:
        if row.provider == "anthropic":
            add_factor(row, {"inference_geo": "us"}, min(factors))


def add_openai_search_fee(rows: list[Row]) -> None:
    """The fee is the tool's, and is missing from some of the rows of Codex's models."""
    fee = periods(find(rows, "openai", "gpt-5"))[-1]["prices"]["web_searches_kcount"]
    for row in rows:
        if row.provider == "openai" and "codex" in row.id:
            for period in periods(row):
                period["prices"].setdefault("web_searches_kcount", fee)


def date_deepseek_peak_hours(rows: list[Row]) -> None:
    """Peak hours cost double from 2026-08-17, and not at weekends from 2026-08-23, as the rows' own comments say."""
    for model in ("deepseek-v4-flash", "deepseek-v4-pro", "deepseek-flash"):
        row = find(rows, "deepseek", model)
        peaks = [period for period in periods(row) if "start_time" in period.get("constraint", {})]
        dated = {it.get("constraint", {}).get("start_date", ""): it["prices"] for it in periods(row) if it not in peaks}
        row.fields["prices"] = []
        for start in sorted({*dated, "2026-08-17", "2026-08-23"}):
            prices = dated[max(date for date in dated if date <= start)]
            since: Json = {"start_date": start} if start else {}
            row.fields["prices"].append({"constraint": since, "prices": prices} if since else {"prices": prices})
            if start < "2026-08-17":
                continue
            doubled = {name: price * 2 for name, price in prices.items()}
            weekdays = {"weekdays": [1, 2, 3, 4, 5]} if start >= "2026-08-23" else {}
            for peak in peaks:
                row.fields["prices"].append({"constraint": since | peak["constraint"] | weekdays, "prices": doubled})
        if not peaks or periods(row)[-1]["prices"] != peaks[-1]["prices"]:
            sys.exit(f"the peak hours of {model} no longer cost double")


def add_gemini_3_flash(rows: list[Row]) -> None:
    """Gemini CLI's second name for 3.5 Flash (`config/models.ts`). Before that came out, it meant the preview."""
    row = copy.deepcopy(find(rows, "google", "gemini-3.5-flash"))
    first, *later = periods(row)
    earlier = periods(find(rows, "google", "gemini-3-flash-preview"))
    row.fields["prices"] = [*earlier, first | {"constraint": {"start_date": "2026-05-19"}}, *later]
    rows.append(Row("google", "gemini-3-flash", [], row.fields))


def add_snapshots(rows: list[Row]) -> None:
    """Names that genai-prices reaches only by how they begin, and that are the same model at the same price."""
    find(rows, "anthropic", "claude-2").names += ["claude-2.0", "claude-2.1"]
    find(rows, "deepseek", "deepseek-r1").names.append("deepseek-r1-0528")
    find(rows, "mistral", "magistral-medium").names.append("magistral-medium-2506")
    find(rows, "mistral", "magistral-small").names.append("magistral-small-2506")


def write_table(name: str, rows: list[Row]) -> str:
    """Rows stay in their project's order within a provider, since the first of two with one name is used."""
    lines: dict[tuple[str, str], str] = {}
    for row in rows:
        lines.setdefault((row.provider, row.id), row.line())
    path = DATA / name
    for line in path.read_text().splitlines() if path.exists() else []:
        provider, _, model, *_ = line.split("\t")
        lines.setdefault((provider, model), line)
    text = "".join(lines[key] + "\n" for key in sorted(lines, key=lambda key: key[0]))
    path.write_text(text, newline="\n")
    print(f"{path}: {len(lines)} rows")
    return text


def notice(package: importlib.metadata.Distribution, address: str) -> str:
    licence = package.read_text("licenses/LICENSE") or sys.exit(f"{package.name} has no licence file")
    heading = f"{package.name}.tsv is derived from {package.name} {package.version} ({address}), under this licence:"
    return f"{heading}\n\n{licence.strip()}\n"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", "--target", scratch]
        subprocess.run([*install, "genai-prices"], check=True)
        # Only a data file of it is read.
        subprocess.run([*install, "--upgrade", "--no-deps", "litellm"], check=True)
        sys.path.insert(0, scratch)
        genai, litellm = genai_rows(), litellm_rows(Path(scratch) / "litellm")
        packages = [importlib.metadata.distribution(name) for name in ("genai-prices", "litellm")]
        sources = ", ".join(f"{package.name} {package.version}" for package in packages)
        addresses = ["https://github.com/pydantic/genai-prices", "https://github.com/BerriAI/litellm"]
        notices = "\n\n".join(map(notice, packages, addresses))

    add_sonnet_4_long_context(genai)
    add_early_fast_mode(genai)
    add_us_inference(genai, litellm)
    add_openai_search_fee(genai)
    date_deepseek_peak_hours(genai)
    add_gemini_3_flash(genai)
    add_snapshots(genai)

    tables = write_table("genai-prices.tsv", genai) + write_table("litellm.tsv", litellm)
    today = datetime.datetime.now(datetime.UTC).date()
    digest = hashlib.sha256(tables.encode()).hexdigest()[:8]
    (DATA / "date.txt").write_text(f"{today}T12:00:00Z\n", newline="\n")
    (DATA / "version.txt").write_text(f"{sources} ({today}, {digest})\n", newline="\n")
    (DATA / "NOTICE").write_text(notices, newline="\n")


if __name__ == "__main__":
    main()
