"""What installs rely on. scripts/check-installs.sh makes real ones."""

import platform
import re
import subprocess
import sys
from pathlib import Path

import liftwood as lw
import pytest

ROOT = Path(__file__).resolve().parents[2]
KERNEL_OBJECTS = sorted((ROOT / "build" / "dev" / "CMakeFiles").glob("kernels_AVX*.dir/**/*.o"))


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)


def test_the_package_the_command_and_the_cpp_library_are_one_release():
    assert python("-m", "liftwood", "--version").stdout == f"liftwood {lw.__version__}\n"
    assert f'\nversion = "{lw.__version__}"\n' in (ROOT / "pyproject.toml").read_text()
    assert f"project(liftwood VERSION {lw.__version__} " in (ROOT / "CMakeLists.txt").read_text()


def test_submodules_need_no_import_of_their_own():
    assert python("-c", "import liftwood; print(liftwood.policy.rules.__name__)").stdout == "rules\n"


@pytest.mark.skipif(platform.system() != "Linux" or not KERNEL_OBJECTS, reason="build/dev has no AVX kernels")
def test_avx_code_is_reached_only_through_the_choice_of_kernels():
    """The linker keeps any one copy of an inline function, and initializers run on every processor."""
    for path in KERNEL_OBJECTS:
        symbols = subprocess.check_output(["nm", "--demangle", "--defined-only", path], text=True)
        reachable = re.findall(r"^\w+ (?:[TW] |t (?=_GLOBAL__sub_I))(.*)", symbols, re.MULTILINE)
        assert len(reachable) == 1, f"{path}: {reachable}"
        assert "kernels_built_for" in reachable[0]
