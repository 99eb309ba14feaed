import multiprocessing

import pytest

from earmark.project.repro import _stage

SCRIPT = """
import sys
from earmark.core.parallel import each

assert list(each(abs, [-1, -2], processes=True)) == [1, 2]
sys.exit(int(sys.argv[1]))
"""


@pytest.mark.parametrize("status", [0, 1])
def test_a_forked_stage_ends_without_waiting_for_its_idle_workers(tmp_path, status):
    (script := tmp_path / "stage.py").write_text(SCRIPT)
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=_stage, args=(str(script), str(status)))
    process.start()
    process.join(60)
    process.kill()
    assert process.exitcode == status
