"""Usage: install.py PACKAGE…

Installs the packages with pip, outside the checkout, and follows docs/start.md.
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/start.md").read_text()
TEST = """
import os, subprocess, sys

def test_the_program(keyplan_server):
    environment = {**os.environ, "REDIS_URL": keyplan_server.url}
    output = subprocess.check_output([sys.executable, "main.py"], env=environment, text=True)
    assert output == "user:u_42:profile is Ada\\n"
"""


def follow_the_manual(folder, keyplan, python):
    """The test also shows that pytest finds the package's fixtures."""
    (folder / "pyproject.toml").touch()
    (folder / "main.py").write_text(PAGE.split("```python\n")[1].split("```")[0])
    (folder / "test_main.py").write_text(TEST)
    for command in ([keyplan, "init"], [keyplan, "gen"], [python, "-m", "pytest", "--quiet"]):
        subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as name:
        programs, project = Path(name, "venv/bin"), Path(name, "shop")
        project.mkdir()
        venv.create(programs.parent, with_pip=True)
        subprocess.run(
            [programs / "pip", "install", "--quiet", "pytest", *sys.argv[1:]], check=True
        )
        follow_the_manual(project, programs / "keyplan", programs / "python")
