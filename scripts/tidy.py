"""Runs clang-tidy on the project's C++ files: python scripts/tidy.py BUILD_FOLDER [FILE ...]"""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = [ROOT / name for name in ("src", "bindings", "tests", "examples", "benchmarks")]


def one_command_each(build: Path) -> dict[Path, object]:
    """A kernel file has a command for each instruction set. The last is the one with the most intrinsics."""
    commands = json.loads((build / "compile_commands.json").read_text())
    by_file = {Path(command["file"]).resolve(): command for command in commands}
    # Only Clang builds the fuzzers, so they borrow the flags of the tests whose code they share.
    if shared := by_file.get(ROOT / "tests/cpp/support.cpp"):
        for file in sorted((ROOT / "tests/fuzz").glob("*.cpp")):
            line = shared["command"].replace(shared["file"], f"-I{ROOT / 'tests/cpp'} {file}")
            by_file[file] = shared | {"command": line, "file": str(file)}
    return {file: command for file, command in by_file.items() if any(map(file.is_relative_to, FOLDERS))}


def types_defined_twice() -> list[str]:
    """No compiler sees these, and the linker silently keeps one's code for both."""
    files_by_type = defaultdict(list)
    for file in sorted((ROOT / "src").rglob("*.[ch]pp")):
        text = re.sub(r"(?ms)^namespace \{.*?^\}  // namespace$", "", file.read_text())
        namespace = "::".join(re.findall(r"(?m)^namespace ([\w:]+) \{", text)[:1])
        for name in re.findall(r"(?m)^(?:struct|class|enum class) (\w+)(?: final)?(?: : [^{;]+)? \{", text):
            files_by_type[f"{namespace}::{name}"].append(str(file.relative_to(ROOT)))
    return [f"{name} is defined in {files}" for name, files in files_by_type.items() if len(files) > 1]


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
    twins = types_defined_twice()
    for twin in twins:
        print(twin)
    return 0 if results and all(results) and not twins else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
