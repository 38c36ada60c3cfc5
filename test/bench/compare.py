#!/usr/bin/env python3
"""Runs Heddle and its peers in turn, checks their results, and prints tables of medians.

scripts/bench builds the programs and calls this. A ratio is Heddle's figure divided by the peer's,
so below 1 Heddle is ahead.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from chart import Bar, write_chart

HERE = Path(__file__).resolve().parent
WALL, CPU, MEMORY, LATENCY = "wall ms", "CPU ms", "peak MB", "latency µs"

# Each workload's checksum, and the figure that it is judged by.
WORKLOADS = {
    "spawn": (499500000, WALL),
    "skynet": (499999500000, WALL),
    "pingpong": (2000000, WALL),
    "yield": (5000000, WALL),
    "mutex": (19200000, WALL),
    "pipeline": (1999998000000, WALL),
    "sleepers": (2000000, CPU),
    "echo": (12800000, WALL),
    "trees": (135196415, WALL),
    "fiber": (50000005000000, WALL),
    "parked": (1000000, MEMORY),
    "pause": (6200000, LATENCY),
    "wake": (100, LATENCY),
}

Command = list[str]
Figures = dict[str, float]
Outcome = Figures | str  # A string says why there are no figures.


@dataclass
class Row:
    name: str
    figure: str
    checksum: int | None  # None: every contender must print what the first one printed.
    contenders: dict[str, list[Command]]  # Of a contender's commands, the best counts.


def run_once(command: Command, timeout: float) -> tuple[Outcome, str]:
    """Returns the outcome and the last line that was printed."""
    with tempfile.TemporaryFile("w+") as out:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdout=out, stderr=subprocess.DEVNULL)
        killer = threading.Timer(timeout, child.kill)
        killer.start()
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        killer.cancel()
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        lines = out.read().splitlines()
    if child.returncode != 0 or not lines:
        return (f"over {timeout:.0f} s" if wall >= timeout else "fails"), ""
    figures = {
        WALL: wall * 1e3,
        CPU: (usage.ru_utime + usage.ru_stime) * 1e3,
        MEMORY: usage.ru_maxrss / 1024,
    }
    for line in lines:
        if line.startswith("latency_us "):
            figures[LATENCY] = float(line.split()[1])
            if figures[LATENCY] < 0:
                return "wakes early", ""
    return figures, lines[-1]


def measure(row: Row, runs: int, timeout: float) -> dict[str, Outcome]:
    """Interleaves the contenders, so that a drift in the machine's speed hits them alike."""
    commands = [tuple(command) for group in row.contenders.values() for command in group]
    samples: dict[tuple[str, ...], list[Figures]] = {command: [] for command in commands}
    failures: dict[tuple[str, ...], str] = {}
    expected = None if row.checksum is None else str(row.checksum)
    for command in commands * runs:
        if command in failures:
            continue
        patience = 10 if command == commands[0] else 1  # A peer may be cut short, but not Heddle.
        outcome, printed = run_once(list(command), timeout * patience)
        expected = expected or printed
        if isinstance(outcome, str) or printed != expected:
            failures[command] = outcome if isinstance(outcome, str) else "wrong result"
        else:
            samples[command].append(outcome)

    def best(group: list[Command]) -> Outcome:
        finished = [samples[tuple(c)] for c in group if tuple(c) not in failures]
        medians = [{key: statistics.median(run[key] for run in got) for key in got[0]}
                   for got in finished]
        return min(medians, key=lambda m: m[row.figure]) if medians else failures[tuple(group[0])]

    return {name: best(group) for name, group in row.contenders.items()}


def runtime_rows(built: Path) -> list[Row]:
    rows = []
    for name, (checksum, figure) in WORKLOADS.items():
        if name == "fiber":
            continue
        contenders = {
            "Heddle": [[str(built.parent / "bin/heddle-bench"), name]],
            "Go": [[str(built / "go"), name]],
        }
        if name != "echo":
            contenders["GHC"] = [[str(built / "ghc"), name, "+RTS", f"-N{cores}", "-A16m"]
                                 for cores in sorted({1, len(os.sched_getaffinity(0))})]
        if name == "trees":
            contenders["Boehm GC"] = [[str(built / "boehm_trees")]]
        rows.append(Row(name, figure, checksum, contenders))
    switch = str(built / "bare_switch")
    contenders = {"Heddle": [[switch, "heddle"]], "Boost.Context": [[switch, "boost"]]}
    return [*rows, Row("switch", WALL, 50000000, contenders)]


def build_ruby(built: Path, source: Path) -> str:
    executable = built / f"ruby-{source.stem}"
    subprocess.run([built.parent / "bin/heddle", "build", source, "-o", executable], check=True)
    return str(executable)


def ruby_workload_rows(built: Path) -> list[Row]:
    rows = []
    for name, (checksum, figure) in WORKLOADS.items():
        source = HERE / "workloads" / f"{name}.rb"
        yjit = ["ruby", "--yjit", str(source)]
        contenders = {"Heddle": [[build_ruby(built, source)]],
                      "ruby --yjit": [yjit, ["env", "RUBY_MN_THREADS=1", *yjit]]}
        rows.append(Row(name, figure, checksum, contenders))
    return rows


def ruby_program_rows(built: Path) -> list[Row]:
    return [
        Row(source.stem, WALL, None, {"Heddle": [[build_ruby(built, source)]],
                                      "ruby --yjit": [["ruby", "--yjit", str(source)]]})
        for source in sorted((HERE / "ruby").glob("*.rb"))
    ]


def parallel_rows(built: Path) -> list[Row]:
    programs = {source.stem: [build_ruby(built, source)]
                for source in sorted((HERE / "parallel").glob("*.rb"))}
    programs["spark_fib_in_c"] = [str(built.parent / "bin/heddle-bench"), "sparks"]
    return [
        Row(name, WALL, None, {"Two workers": [["env", "HEDDLE_WORKERS=2", *command]],
                               "One worker": [["env", "HEDDLE_WORKERS=1", *command]]})
        for name, command in programs.items()
    ]


SUITES: dict[str, tuple[str, Callable[[Path], list[Row]]]] = {
    "runtime": ("The runtime, from C", runtime_rows),
    "ruby": ("The same workloads in Ruby", ruby_workload_rows),
    "programs": ("Single-threaded Ruby", ruby_program_rows),
    "parallel": ("On two workers", parallel_rows),
}


def print_table(rows: list[Row], runs: int, timeout: float) -> list[Bar] | None:
    """Returns the ratios to the first peer, or None if Heddle failed anywhere."""
    names = list(dict.fromkeys(name for row in rows for name in row.contenders))
    print("| Workload | Figure | " + " | ".join(names) + " |")
    print("| --- " * (len(names) + 2) + "|")
    bars, failed = [], False
    for row in rows:
        outcomes = measure(row, runs, timeout)
        own = outcomes[names[0]]
        failed = failed or isinstance(own, str)
        for figure in [row.figure, MEMORY] if row.name == "trees" else [row.figure]:
            cells = []
            for name in names:
                outcome = outcomes.get(name, "")
                cells.append(outcome if isinstance(outcome, str) else f"{outcome[figure]:.0f}")
                if name == names[0] or isinstance(own, str):
                    continue
                if isinstance(outcome, str):
                    if outcome.startswith("over") and figure == WALL:
                        cells[-1] += f" (under {math.ceil(own[WALL] / timeout / 10) / 100:.2f})"
                    continue
                ratio = max(own[figure], 1) / max(outcome[figure], 1)
                cells[-1] += f" ({ratio:.2f})" if ratio >= 0.01 else " (under 0.01)"
                if name == names[1] and figure == row.figure:
                    bars.append(Bar(row.name, ratio))
            print(f"| {row.name} | {figure} | " + " | ".join(cells) + " |", flush=True)
    if bars:
        mean = math.exp(statistics.fmean(math.log(bar.ratio) for bar in bars))
        print(f"\nGeometric mean of the ratios to {names[1]}: {mean:.2f}.\n")
    return None if failed else bars


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--built", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--timeout", type=float, default=30, help="seconds for one run of a peer")
    parser.add_argument("--only", help="workloads, separated by commas")
    parser.add_argument("--chart", type=Path, help="write the ratios to this SVG file")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")

    panels, failed = {}, False
    for suite in arguments.suites or SUITES:
        title, make_rows = SUITES[suite]
        rows = [row for row in make_rows(arguments.built)
                if not arguments.only or row.name in arguments.only.split(",")]
        if not rows:
            continue
        print(f"## {title}\n")
        bars = print_table(rows, arguments.runs, arguments.timeout)
        failed = failed or bars is None
        if bars and suite != "parallel":
            panels[f"{title}, against {list(rows[0].contenders)[1]}"] = bars
    if arguments.chart:
        write_chart(arguments.chart, panels)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
