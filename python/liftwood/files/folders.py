"""What the names in a folder of parts mean. Spark's executors import this too."""

from pathlib import PurePath
from urllib.parse import unquote

from liftwood.errors import LiftwoodError

_HIVE_MISSING = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = ("_delta_log", ".hoodie", "_spark_metadata")

FolderKeys = dict[str, str | None]


def folder_keys(folder: str | PurePath) -> FolderKeys:
    """The text of each `key=value` on the way to a folder."""
    pairs = (name.split("=", 1) for name in PurePath(folder).parts if "=" in name)
    return {unquote(key): None if value == _HIVE_MISSING else unquote(value) for key, value in pairs}


def is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def refuse_table_log(name: str, folder: object) -> None:
    if name in _TABLE_LOGS:
        raise LiftwoodError(
            f"{folder} is a Delta, Hudi or streaming table, whose files may hold old rows too. "
            "Use Spark to read it as a DataFrame."
        )
