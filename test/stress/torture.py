"""Runs the stress programs, in C and in Ruby, under settings that each seed chooses.

One lane runs short episodes with a new seed each. The other keeps one process of each program going
for half of the time, and checks that its memory stays flat. A program prints a line after each
round, and nothing else unless something is wrong.
"""

import argparse
import itertools
import os
import random
import select
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROUNDS_PER_EPISODE = 12
ENDLESS = 10**15
SECONDS_TO_HANG = 60
MEGABYTE = 1 << 20
# By then the heap has reached its working size, and the JIT has compiled what is hot.
ROUNDS_TO_WARM_UP = 300
ALLOWED_GROWTH = 1.25
ALLOWED_SLACK = 32 * MEGABYTE


class TortureError(Exception):
    """What went wrong, and how to run it again."""


@dataclass(frozen=True)
class Program:
    name: str
    command: list[str]


def choose_settings(seed: int, *, for_long: bool) -> dict[str, object]:
    choice = random.Random(seed)
    settings: dict[str, object] = {
        "WORKERS": choice.choice([1, 2, 2, 3, 4, choice.randint(5, 16)]),
        "SLICE_US": 50,
        "GC_MARKERS": choice.randint(1, 4),
        "GC_SWEEPERS": choice.randint(0, 2),
        "POLLER": choice.choice(["epoll", "epoll", "poll"]),
        # No scenario deadlocks, so whatever these modes report is a false alarm.
        "DEADLOCK": choice.choice(["cycles", "report", "raise", "off"]),
    }
    if for_long:
        return settings
    if choice.random() < 0.3:
        settings |= {"GC_VERIFY": 1, "GC_STRESS": choice.choice([0, 5000])}
    policy = choice.random()
    if policy < 0.25:
        settings["POLICY"] = "priority"
    elif policy < 0.35:
        del settings["WORKERS"]
        settings["SEED"] = seed
    return settings


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def run(program: Program, seed: int, rounds: int, go_on: Callable[[int, int], bool]) -> None:
    """Calls `go_on(pid, rounds so far)` as rounds end, and stops the program when that is false."""
    chosen = choose_settings(seed, for_long=rounds == ENDLESS)
    command = ["env", *(f"HEDDLE_{name}={value}" for name, value in chosen.items()),
               *program.command, str(seed), str(rounds)]
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith("HEDDLE_")}
    with tempfile.TemporaryFile() as errors, subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, env=inherited,
            start_new_session=True) as process:
        try:
            problem = follow(process, rounds, go_on)
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        errors.seek(0)
        printed = errors.read().decode(errors="replace")
    if problem or printed:
        raise TortureError(f"{printed}FAILED with seed {seed}: the {program.name} program "
                           f"{problem or 'wrote to stderr'}\n  {shlex.join(command)}")


def follow(process: "subprocess.Popen[bytes]", rounds: int,
           go_on: Callable[[int, int], bool]) -> str | None:
    """Returns what went wrong, if anything did."""
    assert process.stdout is not None
    done = 0
    while select.select([process.stdout], [], [], SECONDS_TO_HANG)[0]:
        lines = os.read(process.stdout.fileno(), 4096)
        if not lines:
            status = process.wait()
            is_complete = (status, done) == (0, rounds)
            return None if is_complete else f"ended with status {status} after {done} rounds"
        done += lines.count(b"\n")
        try:
            if not go_on(process.pid, done):
                return None
        except TortureError as error:
            return str(error)
    os.killpg(process.pid, signal.SIGQUIT)  # Asks for a dump of the threads.
    select.select([process.stdout], [], [], 5)
    return f"hung in round {done + 1}"


def run_episodes(programs: list[Program], first_seed: int, end: float,
                 failed: threading.Event) -> None:
    for count in itertools.count(1):
        seed = first_seed + count - 1
        run(programs[seed % len(programs)], seed, ROUNDS_PER_EPISODE, lambda *_: True)
        if failed.is_set() or (count >= len(programs) and time.monotonic() >= end):
            print(f"{count} episodes of {ROUNDS_PER_EPISODE} rounds, seeds {first_seed} to {seed}")
            return


def soak(program: Program, seed: int, end: float, failed: threading.Event) -> None:
    sizes: list[int] = []

    def go_on(pid: int, rounds: int) -> bool:
        if rounds > ROUNDS_TO_WARM_UP:
            sizes.append(resident_bytes(pid))
        if time.monotonic() < end and not failed.is_set():
            return True
        third = len(sizes) // 3
        if third < ROUNDS_TO_WARM_UP // 10:
            print(f"{program.name}: {rounds} rounds in one process, too few to judge its memory")
            return False
        early, late = statistics.median(sizes[:third]), statistics.median(sizes[-third:])
        change = f"from {early / MEGABYTE:.0f} MB to {late / MEGABYTE:.0f} MB"
        if late > early * ALLOWED_GROWTH + ALLOWED_SLACK:
            raise TortureError(f"grew {change} in {rounds} rounds")
        print(f"{program.name}: {rounds} rounds in one process, memory {change}")
        return False

    run(program, seed, ENDLESS, go_on)


def run_soaks(programs: list[Program], seed: int, end: float, failed: threading.Event) -> None:
    for index, program in enumerate(programs):
        now = time.monotonic()
        soak(program, seed + index, now + (end - now) / (len(programs) - index), failed)


def minutes(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ValueError(text)
    return float(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="stress", description=__doc__)
    parser.add_argument("minutes", type=minutes, metavar="MINUTES", help="fractions are allowed")
    parser.add_argument("--seed", type=int, default=random.randrange(1, 10**9),
                        help="of the first episode; random by default")
    parser.add_argument("--bin", type=Path, required=True, help="where the built programs are")
    arguments = parser.parse_args()
    programs = [
        Program("C", [str(arguments.bin / "heddle-stress")]),
        Program("Ruby", [str(arguments.bin / "heddle"), "run", str(HERE / "stress.rb")]),
    ]
    print(f"stress: {arguments.minutes:g} minutes from seed {arguments.seed}", flush=True)
    end = time.monotonic() + 60 * arguments.minutes
    failed = threading.Event()

    def run_lane(lane: Callable[[list[Program], int, float, threading.Event], None]) -> None:
        try:
            lane(programs, arguments.seed, end, failed)
        except TortureError as error:
            failed.set()
            print(error, flush=True)

    with ThreadPoolExecutor() as pool:
        try:
            list(pool.map(run_lane, [run_episodes, run_soaks]))
        except BaseException:
            failed.set()
            raise
    print("stress: FAILED" if failed.is_set() else "stress: passed")
    return int(failed.is_set())


if __name__ == "__main__":
    sys.exit(main())
