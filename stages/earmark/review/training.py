"""`earmark train`, run beside the page."""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

STEPS = {
    "scan": "Gathering the labels",
    "ingest": "Checking the recordings",
    "split": "Setting aside the test",
    "features": "Analysing the audio",
    "train": "Training",
    "evaluate": "Testing",
    "report": "Writing the report",
}
_RUNNING = Path(".dvc/tmp/rwlock")  # DVC lists here what the running stage reads.
_LINES_KEPT = 40
_NOISE = re.compile(r"%\||^training in |^error: training stopped")  # Of use in a terminal alone.
State = Literal["idle", "running", "done", "failed", "stopped"]


class Training:
    def __init__(self, project: Path, audio: Path) -> None:
        self.project, self.audio = project, audio
        self.state: State = "idle"
        self.output = ""  # The summary, or the cause of a failure.
        self._step, self._stopping = 0, False
        self._process: subprocess.Popen[str] | None = None
        self._mutex = threading.Lock()

    def start(self) -> None:
        with self._mutex:
            if self._process:
                return
            command = [sys.executable, "-P", "-c", "from earmark.cli import main; main()", "train"]
            self._process = subprocess.Popen(
                [*command, self.audio, "--out", self.project],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # So that its stages can be stopped with it.
            )
            self.state, self.output, self._step = "running", "", 0
            threading.Thread(target=self._wait, args=[self._process], daemon=True).start()

    def stop(self) -> None:
        """Interrupt it as Ctrl-C would, which leaves the last model in place."""
        with self._mutex, suppress(ProcessLookupError):
            if self._process:
                self._stopping = True
                os.killpg(self._process.pid, signal.SIGINT)

    def status(self) -> dict[str, object]:
        with suppress(OSError):
            reading = (self.project / _RUNNING).read_text("utf-8") if self._process else ""
            running = (i for i, stage in enumerate(STEPS) if f"stages/{stage}.py" in reading)
            self._step = next(running, self._step)
        step, share = list(STEPS.values())[self._step], (self._step + 0.5) / len(STEPS)
        return {"state": self.state, "step": step, "share": share, "output": self.output}

    def _wait(self, process: subprocess.Popen[str]) -> None:
        summary, messages = process.communicate()
        lines = [line for line in messages.splitlines() if line.strip() and not _NOISE.search(line)]
        with self._mutex:
            failure: State = "stopped" if self._stopping else "failed"
            self.output = "\n".join(lines[-_LINES_KEPT:]) if process.returncode else summary.strip()
            self.state = failure if process.returncode else "done"
            self._process, self._stopping = None, False
