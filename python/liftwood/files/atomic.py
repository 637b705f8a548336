"""Outputs are written whole or not at all, and never over their input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from liftwood.errors import LiftwoodError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_output(path: PathLike) -> Iterator[Path]:
    """Give a temporary path beside `path`, which takes its place if the block ends well."""
    target = real_path(path)
    # The leading dot hides what a kill leaves behind from readers of the folder.
    temporary = target.with_name(f".{os.urandom(6).hex()}.part{target.suffix}") if target.name else target
    try:
        if target.exists() and not target.is_file():
            raise LiftwoodError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        temporary.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as written:
                os.fsync(written.fileno())
            temporary.replace(target)
        finally:
            with suppress(OSError):
                temporary.unlink()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise LiftwoodError(f"Cannot write {path}: {reason}.") from error


def refuse_overwrite(output: PathLike, inputs: Iterable[PathLike], *, local: bool = True) -> None:
    """Raise if `output` is one of `inputs` or lies in one, under any name, or is `local` with no folder."""
    target = real_path(output)
    if local and not os.path.isdir(target.parent):  # noqa: PTH112
        raise LiftwoodError(f"Cannot write {output}: there is no folder {target.parent}.")
    places = [target, *target.parents, *real_path(Path(output).expanduser().parent).joinpath("_").parents]
    for source in inputs:
        for place in places:
            with suppress(OSError):
                if place.samefile(real_path(source)):
                    relation = "is" if place == target else "lies in"
                    raise LiftwoodError(f"The output {output} {relation} the input {source}. Name another.")


def real_path(path: PathLike) -> Path:
    return Path(os.path.realpath(Path(path).expanduser()))
