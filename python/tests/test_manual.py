"""docs/python.md."""

import re
import sys

from install import PAGE, follow_the_manual
from support import KEYPLAN, output_of

PRELUDE = """
import sys
from generated import example
sys.modules["keys"] = example
REDIS_URL = sys.argv[1]
"""


def test_the_first_program_works_as_written(tmp_path):
    follow_the_manual(tmp_path, KEYPLAN, sys.executable)


def test_the_other_snippets_run_on_the_example_registry(keyplan_server):
    snippets = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[1:]
    output = output_of("-c", "\n".join([PRELUDE, *snippets]), keyplan_server.url)
    assert 'keyplan_loads_total{entry="product_by_id"} 1' in output
