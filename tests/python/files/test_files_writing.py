import csv
import errno
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from liftwood.errors import LiftwoodError
from liftwood.files import FileOptions, atomic_output, open_table, write_table
from liftwood.files.text_output import Delimited

CELLS = st.none() | st.text('a;"\r\né ', max_size=3) | st.text("ab", min_size=30, max_size=34)


def score(source, output, added, **options):
    table = open_table(source, FileOptions(**options))
    ((originals, _),) = table.typed([], output=output).with_originals()
    names = [*originals.schema.names, *added]
    batch = pa.record_batch([*originals.columns, *map(pa.array, added.values())], names=names)
    write_table(output, [batch], batch.schema, source=table)


def test_text_passes_through_in_the_inputs_style(tmp_path):
    (tmp_path / "i.csv").write_text('id;x;note\n00123;1,50;=a\n7;NA;"b;c"\n')
    score(tmp_path / "i.csv", tmp_path / "o.csv", {"arm": ["-10%", "=1+1"], "p": [0.1 + 0.2, None]})
    assert (tmp_path / "o.csv").read_text() == (
        'id;x;note;arm;p\n00123;1,50;=a;-10%;0,30000000000000004\n7;NA;"b;c";\'=1+1;\n'
    )


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=2), st.sampled_from([1, 2]))
def test_lines_are_quoted_as_by_the_csv_module(rows, width):
    names, expected = ["a", "b"][:width], []
    for row in rows[1:]:
        line = io.StringIO()
        csv.writer(line, delimiter=";").writerow(row[:width])
        expected.append(line.getvalue().removesuffix("\r\n") + "\n")
    batch = pa.record_batch(
        [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)][:width], names
    )
    assert Delimited(";", ".", names).rows(batch[1:]).to_pybytes().decode() == "".join(expected)


def test_parquet_gets_numbers_where_nothing_is_lost(tmp_path):
    (tmp_path / "i.csv").write_text(f"id,long,x,n\n00123,{'9' * 20},1.50,-999\n7,1,NA,2\n")
    score(tmp_path / "i.csv", tmp_path / "o.parquet", {}, na=("-999",))
    assert pq.read_table(tmp_path / "o.parquet").to_pydict() == {
        "id": ["00123", "7"],
        "long": ["9" * 20, "1"],
        "x": [1.5, None],
        "n": [-999, 2],
    }


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "in").mkdir()
    source = tmp_path / "in" / "i.csv"
    source.write_text("a,b\n1,2\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for output in (source, tmp_path / "soft.csv", tmp_path / "hard.csv", tmp_path / "in" / "new.csv"):
        with pytest.raises(LiftwoodError, match="the input"):
            score(tmp_path / "in", output, {})


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, ""), LiftwoodError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_fault_leaves_the_previous_output(tmp_path, fault, raised):
    target = tmp_path / "m.lw"
    target.write_text("old")

    def write_half():
        with atomic_output(target) as temporary:
            temporary.write_text("half")
            raise fault

    with pytest.raises(raised):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
