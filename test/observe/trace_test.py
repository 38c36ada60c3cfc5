"""HEDDLE_TRACE and HEDDLE_STATS, as a user of the command meets them."""

import bisect
import json
import unittest
from collections import defaultdict
from decimal import Decimal
from pathlib import Path
from typing import Any

from scratch import HEDDLE, ScratchCase

Event = dict[str, Any]

PING_PONG = """
ping, pong = Queue.new, Queue.new
partner = Thread.new { Thread.current.name = "partner"; ROUNDS.times { pong << ping.pop } }
ROUNDS.times { |i| ping << i; pong.pop }
partner.join
"""


def ping_pong(rounds: int) -> str:
    return f"ROUNDS = {rounds}{PING_PONG}"


class Trace:
    """Parses a trace strictly, and asserts what a viewer needs of any."""

    def __init__(self, text: bytes) -> None:
        document = json.loads(text.decode("utf-8"), parse_float=Decimal)
        assert document["otherData"] == {"format": "heddle-trace", "version": 1}
        self.events: list[Event] = document["traceEvents"]
        assert len({event["pid"] for event in self.events}) == 1
        self.titles = {e["tid"]: e["args"]["name"] for e in self.of("M", name="thread_name")}
        self.slices: dict[int, list[Event]] = defaultdict(list)
        for event in sorted(self.of("X"), key=lambda e: (e["ts"], -e["dur"])):
            self.slices[event["tid"]].append(event)
        for track, slices in self.slices.items():
            assert track in self.titles
            self.check_nesting(slices)
        self.runs = sorted(self.of("X", cat="run"), key=lambda e: e["ts"])

    @staticmethod
    def check_nesting(slices: list[Event]) -> None:
        ends: list[Decimal] = []
        for event in slices:
            while ends and ends[-1] <= event["ts"]:
                ends.pop()
            end = event["ts"] + event["dur"]
            assert not ends or (end <= ends[-1] and event["cat"] != "run"), event
            ends.append(end)

    def of(self, kind: str, **members: str) -> list[Event]:
        return [e for e in self.events if e["ph"] == kind and members.items() <= e.items()]

    def names_on(self, title: str) -> set[str]:
        return {e["name"] for e in self.of("X") if self.titles[e["tid"]] == title}

    def enclosing(self, event: Event) -> Event:
        slices = self.slices[event["tid"]]
        found = slices[bisect.bisect_right(slices, event["ts"], key=lambda e: e["ts"]) - 1]
        assert found["ts"] <= event["ts"] < found["ts"] + found["dur"], event
        return found

    def arrows(self) -> list[tuple[str, str, str]]:
        """The kind of each, and the names of the slices that it joins."""
        tails = {event["id"]: event for event in self.of("s")}
        heads = self.of("f", bp="e")
        assert sorted(tails) == sorted(head["id"] for head in heads)
        assert all(tails[head["id"]]["ts"] < head["ts"] for head in heads)
        return [
            (head["name"], self.enclosing(tails[head["id"]])["name"], self.enclosing(head)["name"])
            for head in heads
        ]


class TraceTest(ScratchCase):
    def load(self, path: Path | None = None) -> Trace:
        return Trace((path or self.directory / "trace.json").read_bytes())

    def trace(self, source: str, status: int = 0, **variables: str) -> Trace:
        outcome = self.run_program(source, HEDDLE_TRACE="trace.json", **variables)
        self.assertEqual(outcome.returncode, status, outcome.stderr)
        return self.load()

    def test_arrows_join_the_waker_to_the_woken(self) -> None:
        # Each makes sure, once, that the other is waiting for it.
        source = """
          ping, pong = Queue.new, Queue.new
          def serve(queue, round)
            Thread.pass while round == 0 && queue.num_waiting == 0
            queue << round
          end
          partner = Thread.new do
            Thread.current.name = "partner"
            2000.times { serve(pong, ping.pop) }
          end
          2000.times { |round| serve(ping, round); pong.pop }
          partner.join
        """
        for workers in (1, 4):
            trace = self.trace(source, HEDDLE_WORKERS=str(workers))
            self.assertLessEqual({f"worker {n}" for n in range(workers)}, {*trace.titles.values()})
            arrows = set(trace.arrows())
            self.assertIn(("wake", "partner", "main"), arrows)
            self.assertIn(("wake", "main", "partner"), arrows)
            self.assertIn(("spawn", "main"), {arrow[:2] for arrow in arrows})

    def test_each_slice_says_why_it_ended(self) -> None:
        source = """
          stop = false
          spinner = Thread.new { until stop do end }
          Thread.pass
          stop = true
          spinner.join
          sleep 0.001
          File.write("data", "x")
        """
        trace = self.trace(source, HEDDLE_WORKERS="1", HEDDLE_SLICE_US="500")
        reasons = {run["args"]["reason"] for run in trace.runs}
        self.assertLessEqual({"yielded", "preempted", "blocked", "ended", "still running"}, reasons)
        self.assertIn("the end of a sleep", {run["args"].get("waits_for") for run in trace.runs})

    def test_a_steal_names_its_victim(self) -> None:
        source = """
          started = false
          Thread.new { started = true }
          until started do end
        """
        trace = self.trace(source, HEDDLE_WORKERS="2", HEDDLE_SLICE_US="3600000000")
        steal = trace.of("i", name="steal")[0]
        victim = f"worker {steal['args']['from_worker']}"
        self.assertEqual({trace.titles[steal["tid"]], victim}, {"worker 0", "worker 1"})
        self.assertIn("main", trace.names_on(victim))

    def test_collections_show_phases_markers_and_sweepers(self) -> None:
        # Helpers may come too late for any one collection, so it collects until they have shown.
        source = """
          kept = Array.new(200_000) { |i| [i] }
          begin
            GC.start
            sleep 0.001
            text = File.read("trace.json")
          end until text.include?('"marker 1"') && text.include?('"sweeper 0"')
          p kept.size
        """
        trace = self.trace(source, HEDDLE_GC_MARKERS="2")
        phases = {"pause", "time to safepoint", "major collection", "mark", "weak references"}
        self.assertLessEqual(phases, trace.names_on("collector"))
        for marker in ("marker 0", "marker 1"):
            self.assertEqual(trace.names_on(marker), {"mark"})
        self.assertEqual(trace.names_on("sweeper 0"), {"sweep"})
        self.assertGreater(trace.of("C")[-1]["args"]["live_bytes"], 200_000 * 16)

    def test_pauses_of_rival_threads_do_not_overlap(self) -> None:
        source = "Array.new(4) { Thread.new { 100.times { GC.start } } }.each(&:join)"
        pauses = self.trace(source, HEDDLE_WORKERS="4").of("X", name="pause")
        self.assertGreaterEqual(len(pauses), 400)

    def test_any_name_is_escaped(self) -> None:
        source = r"""
          names = ["q\"b\\s/", "\n\t\x01\x1f", "é→😀", "a\xFF\xC0\x80\xED\xA0\x80z", "→" * 999]
          names.each { |name| Thread.new { Thread.current.name = name }.join }
        """
        names = {run["name"] for run in self.trace(source).runs}
        expected = {'q"b\\s/', "\n\t\x01\x1f", "é→😀", "a" + "\ufffd" * 6 + "z", "→" * 86}
        self.assertLessEqual(expected, names)

    def test_every_exit_leaves_a_whole_trace(self) -> None:
        endings = {
            "exit 3": 3,
            "exit! 4": 4,
            "raise 'boom'": 1,
            "Queue.new.pop": 1,
            "Process.kill(:TERM, Process.pid); sleep": -15,
            "exec 'true'": 0,
        }
        for ending, status in endings.items():
            with self.subTest(ending):
                last_deed = "\nThread.current.name = 'last'\n"
                trace = self.trace(ping_pong(20) + last_deed + ending, status)
                self.assertIn("last", {run["name"] for run in trace.runs})
                self.assertTrue(trace.arrows())

    def test_a_kill_loses_only_the_latest_events(self) -> None:
        source = ping_pong(2000) + "Process.kill(:KILL, Process.pid)"
        self.assertGreater(len(self.trace(source, -9, HEDDLE_WORKERS="1").runs), 1000)

    def test_children_write_files_of_their_own(self) -> None:
        (self.directory / "child.rb").write_text("Thread.current.name = 'spawned'")
        source = f"""
          Thread.current.name = "parent"
          Process.wait(fork {{ Thread.current.name = "forked"; Dir.chdir("/") }})
          system("{HEDDLE}", "run", "child.rb")
        """
        self.assertNotIn("forked", {run["name"] for run in self.trace(source).runs})
        children = [self.load(path) for path in self.directory.glob("trace.json.*")]
        names = [{run["name"] for run in child.runs} & {"forked", "spawned"} for child in children]
        self.assertCountEqual(names, [{"forked"}, {"spawned"}])

    def test_a_pipe_gets_a_whole_document(self) -> None:
        outcome = self.run_program(ping_pong(500), HEDDLE_TRACE="/dev/stdout")
        self.assertTrue(Trace(outcome.stdout.encode()).arrows())

    def test_a_full_disk_ends_the_trace_but_not_the_program(self) -> None:
        self.write_program(ping_pong(5000) + "puts :done")
        limited = 'trap "" XFSZ; ulimit -f 400; exec "$0" run --trace trace.json prog.rb'
        outcome = self.execute("sh", "-c", limited, HEDDLE, HEDDLE_WORKERS="1")
        self.assertEqual((outcome.returncode, outcome.stdout), (0, "done\n"))
        self.assertRegex(outcome.stderr, r"\A.*the trace ends here.*trace.json.*\n\Z")
        self.assertTrue(self.load().runs)

    def test_an_unwritable_path_gets_one_line(self) -> None:
        outcome = self.run_program("puts 1", HEDDLE_TRACE="missing/trace.json")
        self.assertEqual((outcome.returncode, outcome.stdout), (1, ""))
        self.assertRegex(outcome.stderr, r"\A.*HEDDLE_TRACE=missing/trace.json.*No such.*\n\Z")

    def test_memory_does_not_grow_with_the_trace(self) -> None:
        source = """
          def resident_kb = File.read("/proc/self/status")[/VmRSS:\\s*(\\d+)/, 1].to_i
          def switch(n) = Array.new(2) { Thread.new { n.times { Thread.pass } } }.each(&:join)
          switch(10_000)
          before = resident_kb
          switch(150_000)
          p resident_kb - before, File.size("trace.json") / 1024
        """
        self.write_program(source)
        command = (HEDDLE, "run", "--tiering", "off", "--trace", "trace.json", "prog.rb")
        growth, written = map(int, self.execute(*command, HEDDLE_WORKERS="1").stdout.split())
        self.assertGreater(written, 30_000)
        self.assertLess(growth, written / 8)

    def test_observing_leaves_a_seeded_schedule_alone(self) -> None:
        source = """
          order = Queue.new
          Array.new(4) { |id| Thread.new { 200.times { order << id; [id] * 50 } } }.each(&:join)
          puts Array.new(order.size) { order.pop }.join
        """
        plain = self.run_program(source, HEDDLE_SEED="7").stdout
        observed = self.run_program(
            source, HEDDLE_SEED="7", HEDDLE_TRACE="trace.json", HEDDLE_STATS="1"
        )
        self.assertEqual(len(plain), 801)
        self.assertEqual(observed.stdout, plain)
        self.assertTrue(self.load().arrows())

    def test_statistics_are_printed_once_at_any_exit(self) -> None:
        self.write_program(ping_pong(100) + "GC.start; exit! 5")
        outcome = self.execute(HEDDLE, "run", "--stats", "prog.rb", HEDDLE_WORKERS="1")
        self.assertEqual((outcome.returncode, outcome.stdout), (5, ""))
        self.assertEqual(outcome.stderr.count("statistics"), 1)
        for figure in (r"switches +2\d\d", r"1 major", r"pauses +[1-9]", r"run-queue delay +2\d\d"):
            self.assertRegex(outcome.stderr, figure)


if __name__ == "__main__":
    unittest.main()
