import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import liftwood as lw

TUTORIAL = Path(__file__).parents[3] / "docs" / "tutorial.md"


def test_the_tutorials_commands_give_what_it_says(shared_file, tmp_path):
    shutil.copy(shared_file("data/hillstrom.csv"), tmp_path)
    page = TUTORIAL.read_text("utf-8")
    commands, quoted = (re.findall(f"```{kind}\n(.*?)\n```", page, re.DOTALL) for kind in ("sh", "text"))
    script = "\n".join(["set -eu", 'liftwood() { "$PYTHON" -m liftwood "$@"; }', *commands])
    environment = os.environ | {"PYTHON": sys.executable, "PYTHONPATH": str(Path(lw.__file__).parents[1])}
    done = subprocess.run(
        ["bash", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    assert [line in done.stdout for line in quoted] == [True, True]
    assert set(list(lw.load(tmp_path / "visits.lw").explain().importance)[:2]) == {"mens", "womens"}
    with (tmp_path / "mailing-list.csv").open() as file:
        letters = list(csv.DictReader(file))
    assert 8_800 < len({letter["customer"] for letter in letters}) == len(letters) < 9_200
    assert {letter["assigned"] for letter in letters} <= {"Mens E-Mail", "Womens E-Mail"}
    assert "Send “Mens E-Mail” to everyone" in (tmp_path / "profit.html").read_text("utf-8")
