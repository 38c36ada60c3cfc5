"""What gdb and perf see of Ruby programs."""

import re
import unittest
from pathlib import Path

from scratch import HEDDLE, ScratchCase

SCRIPT = Path(__file__).resolve().parents[2] / "runtime/diag/heddle-gdb.py"

PROGRAM = """\
def take(queue)
  queue.pop
end

def total(count)
  sum = 0
  count.times do |i|
    sum += i
  end
  Process.kill(0, Process.pid)
  sum
end

taker = Thread.new { take(Queue.new) }
taker.name = "taker"
Thread.pass until taker.stop?
GC.start # A thread counts as stopped before it has left its worker; a pause waits for that.
5.times { total(100) }
"""

JIT = (HEDDLE, "run", "prog.rb")


class DebuggerTest(ScratchCase):
    def setUp(self) -> None:
        super().setUp()
        self.write_program(PROGRAM)

    def gdb(self, commands: list[str], *arguments: str) -> str:
        setup = ["set breakpoint pending on", "set width 0", f"source {SCRIPT}"]
        options = [word for command in setup + commands for word in ("-ex", command)]
        outcome = self.execute("gdb", "-nx", "-batch", *options, *arguments)
        self.assertNotIn("Python Exception", outcome.stderr)
        return outcome.stdout + outcome.stderr

    def skip_unless_gdb_can_trace(self) -> None:
        output = self.gdb(["run"], "--args", HEDDLE, "--version")
        refusal = re.search(r".*(ptrace|Could not trace).*", output)
        if refusal and "exited normally" not in output:
            self.skipTest(f"the OS does not let gdb trace a process: {refusal[0]}")

    def check_threads(self, output: str) -> None:
        self.assertRegex(output, r'thread \d+ "taker" waits for .*, in Object#take at prog.rb:2\n')
        self.assertRegex(output, r"thread \d+ runs on gdb's thread \d+, in .* at prog.rb:8\n")
        self.assertRegex(output, r"  #\d+ +Object#take at prog.rb:2\n(.*\n)*.*<main> at prog.rb:14")

    def check_session(self, *program: str) -> None:
        commands = ["break prog.rb:8", "run", "backtrace", "heddle threads"]
        commands += ["heddle backtrace taker", "heddle backtrace 999", "delete", "continue"]
        output = self.gdb(commands, "--args", *program)
        self.assertRegex(output, r"8\s+sum \+= i\n")
        self.assertRegex(output, r"#\d+ .*Object#total \(\) at prog.rb:7\n")
        self.check_threads(output)
        self.assertIn("There is no green thread 999.", output)
        self.assertIn("exited normally", output)

    def test_jit(self) -> None:
        self.skip_unless_gdb_can_trace()
        self.check_session(*JIT)

    def test_executable_and_its_core_file(self) -> None:
        self.skip_unless_gdb_can_trace()
        self.assertEqual(self.execute(HEDDLE, "build", "prog.rb", "-o", "prog").returncode, 0)
        self.check_session("./prog")
        self.gdb(["break prog.rb:8", "run", "generate-core-file core", "kill"], "./prog")
        # gdb's own core files stop at the first stack's guard, so they have no backtraces.
        listing = self.gdb(["heddle threads"], "./prog", "core")
        self.assertRegex(listing, r'thread \d+ runs on .*\nthread \d+ "taker" waits for ')

    def test_hot_code_has_lines(self) -> None:
        self.skip_unless_gdb_can_trace()
        commands = ["break prog.rb:10", "ignore 1 4", "run", "info symbol $pc", "backtrace"]
        output = self.gdb(commands, "--args", HEDDLE, "run", "--tiering", "eager", "prog.rb")
        self.assertIn("(hot ", output)
        self.assertRegex(output, r"#0 .*Object#total \(\) at prog.rb:10\n(.*\n)*.*prog.rb:18\n")

    def test_perf_map_names_both_tiers_in_each_process(self) -> None:
        self.write_program(PROGRAM + "puts Process.pid, Process.wait(fork {})")
        outcome = self.execute(HEDDLE, "run", "--perf-map", "--tiering", "eager", "prog.rb")
        maps = [Path(f"/tmp/perf-{pid}.map") for pid in outcome.stdout.split()]
        self.assertEqual(len(maps), 2, outcome.stderr)
        for path in maps:
            self.addCleanup(path.unlink)
            text = path.read_text()
            self.assertRegex(text, r"\A([0-9a-f]+ [0-9a-f]+ .+\n)+\Z")
            for tier in ("quick", "hot"):
                self.assertRegex(text, re.escape("Object#total") + rf".* \({tier}")


if __name__ == "__main__":
    unittest.main(verbosity=2)  # So that a skipped test gives its reason.
