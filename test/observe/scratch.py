"""A test case that runs programs in a directory of its own. HEDDLE names the command."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

HEDDLE = str(Path(os.environ["HEDDLE"]).resolve())


class ScratchCase(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.directory = Path(scratch.name)

    def write_program(self, source: str) -> None:
        (self.directory / "prog.rb").write_text(source, encoding="utf-8")

    def execute(self, *command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("HEDDLE_")}
        return subprocess.run(
            command,
            cwd=self.directory,
            env=inherited | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=120,
            check=False,
        )

    def run_program(self, source: str, **variables: str) -> subprocess.CompletedProcess[str]:
        self.write_program(source)
        return self.execute(HEDDLE, "run", "prog.rb", **variables)
