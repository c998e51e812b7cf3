"""Opens sessum's report and a session page in Chromium, from local files, and uses them as a person would."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import histories
from playwright.sync_api import Browser, Error, Page, expect, sync_playwright

MANY_SESSIONS = 10_000
WIDE, NARROW = 1280, 380
SCHEMES: list[Literal["light", "dark"]] = ["light", "dark"]
QUIET_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@dataclass
class Site:
    """The pages, each made from the folder of histories of its name."""

    sessum: Path
    folder: Path
    browser: Browser

    def run(self, *arguments: str) -> str:
        command = [str(self.sessum), *arguments, "--quiet"]
        environment = {"HOME": str(self.folder / "no-home"), "TZ": "UTC"}
        return subprocess.check_output(command, cwd=self.folder, env=environment, text=True)

    def build(self) -> None:
        histories.write_team(self.folder / "team", sessions=600, most_calls=40)
        histories.write_team(self.folder / "many", sessions=MANY_SESSIONS, most_calls=1)
        histories.write_showcase(self.folder / "session")
        self.run("report", "team", "-o", "team.html")
        self.run("report", "many", "session", "-o", "many.html")
        self.run("convert", "session", "-o", "session.html")

    @contextmanager
    def open(self, name: str, width: int = WIDE, scheme: Literal["light", "dark"] = "light") -> Iterator[Page]:
        """Fails if the page writes to the console, throws, or asks for anything but itself."""
        url, faults = (self.folder / f"{name}.html").as_uri(), list[str]()
        page = self.browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme, offline=True)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", lambda request: faults.append(request.url) if request.url != url else None)
        try:
            page.goto(url)
            yield page
            assert page.evaluate("window.ran") is None, "a history's script ran"
            assert not faults, faults
        finally:
            page.close()


def pages_load_cleanly_and_fit_any_screen(site: Site) -> None:
    for name in ["team", "session"]:
        backgrounds = set()
        for width, scheme in zip([WIDE, NARROW], SCHEMES, strict=True):
            with site.open(name, width, scheme) as page:
                assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} is too wide"
                backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == len(SCHEMES), f"{name} has one colour scheme"


def the_report_agrees_with_usage_and_owns_up_to_unpriced_calls(site: Site) -> None:
    totals = json.loads(site.run("usage", "team", "--json"))["totals"]
    with site.open("team") as page:
        expect(page.locator(".tile .value").first).to_have_text(f"${totals['cost_usd']:,.2f}+")
        expect(page.locator(".notice")).to_contain_text(f"{totals['unpriced_calls']:,} calls (in-house-coder)")
        days = page.locator(".chart").first.locator(".column title").all_text_contents()
        amounts = [float(line[1:].split()[0]) for day in days for line in day.split("\n") if line.startswith("$")]
        assert abs(sum(amounts) - totals["cost_usd"]) <= 0.005 * len(amounts), "the columns do not add up"


def sessions_sort_both_ways_with_unknown_costs_last(site: Site) -> None:
    sessions = [json.loads(line) for line in site.run("convert", "team").splitlines()]
    costs = sorted(session["summary"]["cost_usd"] for session in sessions if "cost_usd" in session["summary"])
    with site.open("team") as page:
        for expected in [costs[::-1], costs]:
            page.get_by_role("button", name="Spend").click()
            shown = [
                float(cell.get_attribute("data-n") or "nan") for cell in page.locator("#sessions td:last-child").all()
            ]
            assert shown == expected[:25], shown
        page.get_by_role("button", name="Project").click()
        expect(page.locator("#sessions td:nth-child(3)").first).to_have_text(min(histories.PROJECTS))


def ten_thousand_sessions_page_and_filter(site: Site) -> None:
    with site.open("many") as page:
        page.get_by_role("button", name="Next").click()
        expect(page.get_by_role("status")).to_have_text(f"26–50 of {MANY_SESSIONS + 1:,}")
        page.get_by_role("button", name="Tokens").click()
        page.get_by_role("searchbox").fill("WHY harbour")
        expect(page.locator("#sessions tbody tr")).to_have_count(1)
        expect(page.locator("#sessions tbody tr")).to_contain_text("Why does <script>")


def markup_in_a_prompt_shows_as_text(site: Site) -> None:
    with site.open("session") as page:
        expect(page.locator(".user .words").first).to_have_text(histories.HOSTILE_PROMPT)
        expect(page.locator("body script, body img")).to_have_count(0)


def tool_calls_and_subagents_fold(site: Site) -> None:
    with site.open("session") as page:
        for summary, inside in [(".tool:has(.error) > summary", "1 failed, 27"), (".subagent > summary", "One match")]:
            expect(page.get_by_text(inside)).to_be_hidden()
            page.locator(summary).click()
            expect(page.get_by_text(inside)).to_be_visible()
        page.get_by_role("button", name="Expand all").click()
        expect(page.locator(".spans details:not([open])")).to_have_count(0)
        page.get_by_role("button", name="Collapse all").click()
        expect(page.locator("details[open]")).to_have_count(0)


def the_timeline_leads_into_a_folded_subagent(site: Site) -> None:
    with site.open("session") as page:
        page.locator(".timeline rect", has_text="Grep").click()
        expect(page.get_by_text("src/seat.js:41")).to_be_in_viewport()


CHECKS: list[Callable[[Site], None]] = [
    pages_load_cleanly_and_fit_any_screen,
    the_report_agrees_with_usage_and_owns_up_to_unpriced_calls,
    sessions_sort_both_ways_with_unknown_costs_last,
    ten_thousand_sessions_page_and_filter,
    markup_in_a_prompt_shows_as_text,
    tool_calls_and_subagents_fold,
    the_timeline_leads_into_a_folded_subagent,
]


def take_screenshots(site: Site, folder: Path) -> None:
    with site.open("team") as page:
        page.screenshot(path=folder / "report.png")
    for name in ["team", "session"]:
        for width in [WIDE, NARROW]:
            for scheme in SCHEMES:
                with site.open(name, width, scheme) as page:
                    page.screenshot(path=folder / f"{name}-{width}-{scheme}.png", full_page=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sessum", type=Path, help="the program")
    parser.add_argument("--screenshots", type=Path, metavar="DIR", help="also save pictures of the pages here")
    arguments = parser.parse_args()
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    failed = 0
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)
        site = Site(arguments.sessum.resolve(), Path(folder), browser)
        site.build()
        for check in CHECKS:
            try:
                check(site)
            except (AssertionError, Error) as error:
                failed += 1
                print(f"FAIL {check.__name__}: {error}")
        if arguments.screenshots:
            take_screenshots(site, arguments.screenshots)
    print(f"{len(CHECKS) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
