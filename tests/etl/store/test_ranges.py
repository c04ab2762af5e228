import polars as pl
import pytest

from gtx.etl.errors import InputError
from gtx.etl.ranges import parse_blocks


def select(text):
    return list(parse_blocks(text, lambda: 25))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("7 9 20:23", [7, 9, 20, 21, 22]),
        ("7,9, 20:23", [7, 9, 20, 21, 22]),
        ("100,200,300", [100, 200, 300]),
        (":3", [0, 1, 2]),
        ("23:", [23, 24, 25]),
        ("23:latest", [23, 24, 25]),
        ("latest", [25]),
        ("10:+3", [10, 11, 12]),
        ("-5:20", [16, 17, 18, 19, 20]),
        ("-2:", [24, 25]),
        ("10:40:10", [10, 20, 30]),
        ("0:10/4", [0, 3, 6, 9]),
        ("17.5M 1k 2_000", [1000, 2000, 17_500_000]),
        (range(4, 7), [4, 5, 6]),
        (0, [0]),
    ],
)
def test_cryo_syntax(text, expected):
    assert select(text) == expected


def test_a_parquet_file_lists_blocks(tmp_path):
    pl.DataFrame({"block_number": [9, 4, 9]}).write_parquet(tmp_path / "my blocks.parquet")
    assert select(str(tmp_path / "my blocks.parquet")) == [4, 9]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("10:10", "end is excluded"),
        ("30:", "newest final block is 25"),
        ("10-20", "Cannot read '10-20'"),
        ("1.5", "Cannot read"),
        ("17,000,000:17,000,100", "ambiguous"),
        ("17,686,110", "ambiguous"),
        ("0:10:0", "at least 1"),
        ("0:1B:2", "separate blocks"),
        ("absent.parquet", "block_number column"),
    ],
)
def test_bad_ranges_name_their_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        select(text)
