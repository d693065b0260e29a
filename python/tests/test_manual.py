"""The manual's Python. `tests/manual/extract` says how its samples are run."""

import os
import re
import shutil
import subprocess
import sys

from install import follow_the_manual
from support import KEYPLAN, ROOT, TESTS, command, output_of

MANUAL = ROOT / "tests/manual"
PRELUDE = """
import sys
from app import *
from keyplan_runtime import *
from keyplan_runtime.testing import Server
from keys import *
url = sys.argv[1]
db = Db(url)
"""


def test_the_first_program_works_as_written(tmp_path):
    follow_the_manual(tmp_path, KEYPLAN, sys.executable)


def test_the_samples_run_as_written(keyplan_server, tmp_path):
    subprocess.run([MANUAL / "extract", tmp_path], check=True)
    subprocess.run([KEYPLAN, "gen", "--python", "keys.py"], cwd=tmp_path, check=True)
    shutil.copy(TESTS / "programs/app.py", tmp_path)
    samples = list(tmp_path.glob("samples/*.python"))
    assert samples
    for sample in samples:
        page = sample.name.split(".")[0]
        command(keyplan_server, "FLUSHALL")
        output = output_of("-c", PRELUDE + sample.read_text(), keyplan_server.url, cwd=tmp_path)
        assert output == (MANUAL / f"output/{page}.txt").read_text(), page


def test_adopting_works_as_written(keyplan_server, tmp_path):
    page = (ROOT / "docs/adopting.md").read_text()
    shell, yaml, (python,) = (
        re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)
        for language in ("sh", "yaml", "python")
    )
    by_hand, generated = python.splitlines(keepends=True)
    registry, main = tmp_path / "schema/registry.yaml", tmp_path / "src/main.py"

    def run(script, status=0):
        script = f'keyplan() {{ "{KEYPLAN}" "$@"; }}\n{script}'
        environment = {**os.environ, "REDIS_URL": keyplan_server.url}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run(["sh", "-ec", script], **options)
        assert done.returncode == status, done.stderr
        return done.stderr

    for id in (1, 2, 3):
        command(keyplan_server, "SET", f"cart:{id}", '{"items":2}', "EX", 600)
    (tmp_path / "pyproject.toml").touch()
    main.parent.mkdir()
    start = "from redis import Redis\nredis, id = Redis(), input()\n"
    main.write_text(start + by_hand)
    run(shell[0])
    draft = registry.read_text()
    registry.write_text(draft.replace("    role: kv # guess, from `DEL`\n", yaml[0]))
    assert registry.read_text() != draft
    run("".join(shell[1:4]))
    main.write_text(start + by_hand * 2)
    assert "call `cart(id=id)`" in run("keyplan scan", 1)

    start = "from keyplan_runtime import Db\nfrom keys import cart\n"
    main.write_text(f"{start}db, id = Db({keyplan_server.url!r}), '2'\n{generated}")
    output_of("-m", "src.main", cwd=tmp_path)
    assert command(keyplan_server, "EXISTS", "cart:1", "cart:2") == 1
    assert "stale-baseline" in run("keyplan scan")
    run(f"{shell[4]}keyplan scan --deny-warnings")
    registry.write_text(registry.read_text() + yaml[1])
    run(f"{shell[5]}keyplan audit")
