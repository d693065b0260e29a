"""The generated modules and the example, under ruff and both type checkers."""

import json
import re
import sys

import pytest
from support import PATIENCE, TESTS, output_of, start

EXAMPLE, MISTAKES = TESTS.parent / "examples/shop.py", TESTS / "programs/mistakes.py"
CHECKED = [TESTS / "generated", EXAMPLE, MISTAKES]


def report_of(*words):
    with start("-m", *words, cwd=TESTS) as checker:
        return checker.communicate(timeout=5 * PATIENCE)[0]


def mypy(folder):
    settings = folder / "mypy.ini"
    settings.write_text(f"[mypy]\nstrict = true\nmypy_path = {TESTS}:{TESTS.parent}\n")
    report = report_of("mypy", "--config-file", settings, "--cache-dir", folder, *CHECKED)
    return re.findall(r"(\w+\.pyi?):(\d+): error: (.*)", report)


def pyright(folder):
    settings = folder / "pyrightconfig.json"
    paths = [str(TESTS), str(TESTS.parent)]
    settings.write_text(json.dumps({"typeCheckingMode": "strict", "extraPaths": paths}))
    report = report_of("pyright", "--pythonpath", sys.executable, "-p", settings, *CHECKED)
    return re.findall(r"(\w+\.pyi?):(\d+):\d+ - (?:error|warning): (.*)", report)


@pytest.mark.parametrize("checker", [mypy, pyright])
def test_a_checker_finds_each_planted_mistake_and_nothing_else(checker, tmp_path):
    def lines_marked(word):
        lines = enumerate(MISTAKES.read_text().splitlines(), 1)
        return {
            (MISTAKES.name, str(number)) for number, line in lines if line.endswith(f"# {word}")
        }

    errors = checker(tmp_path)
    allowed = lines_marked("wrong") | lines_marked("either")
    assert [error for error in errors if error[:2] not in allowed] == []
    assert lines_marked("wrong") - {error[:2] for error in errors} == set()


def test_generated_modules_pass_ruff_without_their_noqa():
    modules = (TESTS / "generated").glob("*.py")
    output_of(
        "-m", "ruff", "check", "--isolated", "--ignore-noqa", "--select=B,E4,E7,E9,F,W", *modules
    )


def test_the_example_runs(keyplan_server):
    output = output_of(EXAMPLE, keyplan_server.url)
    assert output.splitlines() == ["Lamp [7, 8]", "flux.debited 2 at attempt 1", "u_42 hello"]
