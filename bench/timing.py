"""Checking commands, and then timing them side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

from corpora import TOKENS, Totals
from programs import Command


class Cost(NamedTuple):
    """Seconds, and megabytes of resident memory."""

    wall: float
    cpu: float
    peak: float


def count(command: Command) -> Totals | None:
    """Runs a command for its totals, which also brings its corpus into the cache."""
    command.forget()
    with command.start(subprocess.PIPE if command.read_totals else subprocess.DEVNULL) as process:
        totals = command.read_totals(process.stdout) if command.read_totals and process.stdout else None
    if process.returncode != 0:
        sys.exit(f"{command.label} exited with {process.returncode} on {command.corpus.home}")
    return totals


def verdict(command: Command) -> str:
    """Ends the benchmark if sessum's totals are wrong. A peer's are only described."""
    totals, truth = count(command), command.corpus.truth
    if totals is None:
        return ""
    if all(totals[name] == truth[name] for name in TOKENS):
        return "equal"
    if not command.is_peer:
        sys.exit(f"{command.label} counted {totals} in {command.corpus.home}, which holds {truth}")
    return f"{sum(totals[name] for name in TOKENS) / sum(truth[name] for name in TOKENS):.1%} of the tokens"


def time_once(command: Command) -> Cost:
    command.forget()
    with tempfile.NamedTemporaryFile("r") as peak:
        start = time.perf_counter()
        # A child's peak starts from its parent's, so a small program has to be the parent.
        with command.start(subprocess.DEVNULL, ["time", "--format=%M", "--output", peak.name]) as process:
            _, status, used = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{command.label} failed on {command.corpus.home}")
        return Cost(wall, used.ru_utime + used.ru_stime, int(peak.read()) * 1024 / 1e6)


def compare(commands: Sequence[Command], runs: int) -> list[Cost]:
    """Prints a row for each command. They take turns, so that a noisy minute falls on all of them."""
    verdicts = [verdict(command) for command in commands]
    rounds = [[time_once(command) for command in commands] for _ in range(runs)]
    costs = []
    for command, said, samples in zip(commands, verdicts, zip(*rounds, strict=True), strict=True):
        walls, cpus, peaks = zip(*samples, strict=True)
        cost, truth = Cost(statistics.median(walls), statistics.median(cpus), max(peaks)), command.corpus.truth
        megabytes = truth["bytes"] / 1e6
        corpus = f"{command.corpus.title}, {megabytes:,.{0 if megabytes >= 10 else 1}f} MB, {truth['sessions']:,}"
        figures = f"{cost.wall:.3f} | {cost.cpu:.2f} | {megabytes / cost.wall:,.0f} | {cost.peak:.0f}"
        print(f"| {corpus} | {command.label} | {figures} | {said} |", flush=True)
        costs.append(cost)
        command.forget()
    return costs
