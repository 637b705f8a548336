"""Runs clang-tidy on the project's C++ files: python scripts/tidy.py BUILD_FOLDER [FILE ...]"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = [ROOT / name for name in ("src", "bindings", "tests", "examples", "benchmarks")]


def one_command_each(build: Path) -> dict[Path, object]:
    """A kernel file has a command for each instruction set. The last is the one with the most intrinsics."""
    commands = json.loads((build / "compile_commands.json").read_text())
    by_file = {Path(command["file"]).resolve(): command for command in commands}
    return {file: command for file, command in by_file.items() if any(map(file.is_relative_to, FOLDERS))}


def main(build: str, *chosen: str) -> int:
    commands = one_command_each(Path(build))
    database = Path(build) / "tidy"
    database.mkdir(exist_ok=True)
    (database / "compile_commands.json").write_text(json.dumps(list(commands.values())))

    def passes(file: str | Path) -> bool:
        run = subprocess.run(["clang-tidy", "--quiet", "-p", database, file], capture_output=True, text=True)
        if run.returncode != 0:
            print(run.stdout or run.stderr, flush=True)
        return run.returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, chosen or commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
