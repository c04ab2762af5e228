"""Address lists, labels, feature tables and dates, as people save and type them."""

import gzip
from datetime import datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gtx.etl.errors import InputError
from gtx.etl.sources.files.exports import cells
from gtx.etl.sources.files.tables import text
from gtx.etl.sources.files.tables.addresses import read_addresses
from gtx.etl.sources.files.tables.feature_table import read_feature_table
from gtx.etl.sources.files.tables.labels import read_labels
from gtx.etl.sources.files.tables.subjects import read_subjects
from gtx.etl.sources.files.tables.table import from_frame
from gtx.etl.sources.files.tables.times import parse_time

A, B = "0x" + "a1" * 20, "0x" + "00" * 19 + "e5"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="saved [1].csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


LABEL_FILES = {
    "clean": f"address,label\n{A},1\n{B},0",
    "excel": f"\ufeffsep=;\r\nAddress;Label;;\r\n{A};TRUE;;\r\n;;;\r\n{B};FALSE;;\r\n",
    "titled": f"Bots, in May\n\n# checked\nNote\tWallet Address\tFlag\nbot\t{A}\tyes\n\t{B}\tno\n",
    "titled with a column's name": f"Accounts\n#,address,label\n1,{A},1\n2,{B},0",
    "old mac": f"address,label\r{A.upper()},1.0\r{B},0.0\r{A},1\r",
    "aligned": f"address   label\n{A}  attacker\n{B}  normal\n",
    "pandas": f",address,label\n0,{A},1.000000e+00\n1,{B},0.000000e+00\n",
    "kept as text": f'address,label,note\n"=""{A}""", 1 ,"two\nlines"\n\'{B},0,\n',
    "fenced": f"```csv\naddress,label\n{A},1\n{B},0\n```\n",
    "utf-16": f"address\tlabel\r\n{A}\t1\r\n{B}\t0\r\n".encode("utf-16"),
    "windows": f"address,label,note\n{A}\xa0,1,café\n{B},0,5 €\n".encode("cp1252"),
    "pasted": f"address,label\n{A}\xa0,1\n\u200b{B},0\n",
    "joined": f"address,label\n{A},1\naddress,label\n{B},0\n",
    "hashtag": f"id,note,address,label\n,#mev,{A},1\n,,{B},0\n",
    "japanese": f"address,label,備考\n{A},1,攻撃者\n{B},0,通常\n".encode("shift_jis"),
}


@pytest.mark.parametrize("content", LABEL_FILES.values(), ids=LABEL_FILES)
def test_labels_and_their_addresses(content, saved):
    assert read_labels(saved(content)).rows() == [(A, 1, None), (B, 0, None)]
    assert read_addresses(saved(content)) == [A, B]


def test_typed_and_packed_files(saved, tmp_path):
    frame = pl.DataFrame({"address": [bytes.fromhex(A[2:])], "label": [True], "bot_id": [7]})
    frame.write_parquet(tmp_path / "labels.parquet")
    for source in (
        frame,
        tmp_path / "labels.parquet",
        saved(f'[{{"address": "{A}", "label": 1, "bot_id": 7}}]', "labels.json"),
        saved(gzip.compress(f"address,label,bot_id\n{A},1,7".encode()), "labels.csv.gz"),
    ):
        assert read_labels(source).rows() == [(A, 1, "7")]


@pytest.mark.parametrize(
    "content",
    [f"{A}\n{B}", f"Suspects:\n\n{A}  # a bot\n{B}, a victim\n{A}\n", f'["{A}", "{B}"]', f"{A[2:]};{B[2:]}"],
)
@pytest.mark.parametrize("name", ["list.txt", "list.json"])
def test_lists_of_addresses(content, name, saved):
    assert read_addresses(saved(content, name)) == [A, B]


DOWNLOADS = {
    "etherscan's holders": f'"HolderAddress","Balance","PendingBalanceUpdate"\n'
    f'"{A}","1,234.5","No"\n"{B}","7","No"',
    "etherscan's contracts": f'Note: for the source, see the API\n"Txhash","ContractAddress","ContractName"\n'
    f'"0x{"1" * 64}","{A}","Bot",""\n"0x{"2" * 64}","{B}","Pool",""\n',
    "dune": f"block_time,tx_hash,tx_from\n2024-10-19 13:45:47.000 UTC,0x{'1' * 64},{A}\n,0x{'2' * 64},{B}\n",
    "dune's links": f'n,who\n1,"<a href=""https://etherscan.io/address/{A}"">bot</a>"\n2,\\{B[1:]}\n',
    "one column": f"searcher\n{A}\n{B}\n",
    "titled": f"Bots, in May;;\n;;\nRang;Adresse;Notiz\n1;{A};\n2;{B};neu\n",
    "json": f'[{{"taker": "{A}", "trades": 3}}, {{"taker": "{B}", "trades": 1}}]',
}


@pytest.mark.parametrize("content", DOWNLOADS.values(), ids=DOWNLOADS)
def test_the_one_column_of_addresses_may_have_any_name(content, saved):
    assert read_addresses(saved(content)) == [A, B]


def test_so_it_may_among_labels(saved):
    assert read_labels(saved(f"tx_from,label,bot_id\n{A},1,{B}\n")).rows() == [(A, 1, B)]
    assert read_labels(pl.DataFrame({"searcher": [A], "label": [1]})).rows() == [(A, 1, None)]


def test_a_row_without_an_address_is_not_taken_for_the_header(saved):
    with pytest.raises(InputError, match="line 2: an empty cell is not an address"):
        read_addresses(saved(f"day,taker\nMonday,\nTuesday,{A}\n"))


def test_a_mistyped_first_address_is_not_taken_for_a_header(saved):
    with pytest.raises(InputError, match="line 1: '0x12' is not an address"):
        read_addresses(saved(f"0x12,a bot\n{A},a victim\n"))


HASH = "0x" + "c3" * 32


@pytest.mark.parametrize(
    ("content", "subjects"),
    [
        (
            f"To check\n{A.upper()}\n{HASH[2:]}\nVitalik.eth\n0x12\nWho?\n{A}",
            [A, HASH, "vitalik.eth", "0x12", "Who?", A],
        ),
        (f'"Transaction Hash","From","To"\n"{HASH}","{A}","{B}"\n', [HASH]),
        (f"rank,searcher\n1,{A}\n2,\n3,N/A", [A, "", "N/A"]),
    ],
)
def test_subjects_keep_their_order_and_their_bad_cells(content, subjects, saved):
    assert read_subjects(saved(content)) == subjects


def test_a_note_is_not_taken_for_a_header(saved):
    assert read_addresses(saved(f"{A},wallet\n{B},account\n")) == [A, B]
    with pytest.raises(InputError, match="line 2: 'Wallets' is not an address"):
        read_addresses(saved(f"{A}\nWallets\n{B}\n"))


def test_a_second_address_on_a_line_is_not_dropped_as_a_note(saved):
    assert read_addresses(saved(f"address\n{A},a bot\n")) == [A]
    with pytest.raises(InputError, match=f"line 2: '{B}' lies beyond"):
        read_addresses(saved(f"address\n{A},{B}\n"))


def test_a_repeated_account_keeps_its_bot(saved):
    assert read_labels(saved(f"address,label,bot_id\n{A},1,\n{A},1,x")).rows() == [(A, 1, "x")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("shift", ["", "x"])
def test_a_character_across_the_end_of_the_first_megabyte(encoding, shift, saved):
    content = f"address,label,note\n{A},1,{shift}{'😀' * 300_000}\n"
    assert read_labels(saved(content.encode(encoding))).rows() == [(A, 1, None)]


def test_addresses_in_an_option():
    assert read_addresses(f"{A}, {B}") == read_addresses([A, B]) == [A, B]
    with pytest.raises(InputError, match=r"no file accounts\.csv"):
        read_addresses("accounts.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"address,label\n{A},1\n\n{B[:-1]},0", "line 4: '0x0+e' is not an address"),
        (f'address,label,note\n{A},1,"a\nb"\n{B},maybe,', "line 4: 'maybe' is not a label"),
        (f"address,label\n{A},1\n{A},0", f"conflicting labels for {A}, on lines 2 and 3"),
        (f"address,label\n{A},1,2", "line 2: '2' lies beyond the header"),
        (f"address,note\n{A},1", "no `label` column"),
        (f"address,label,Label\n{A},1,0", "two columns named `label`"),
        ("address,label\nvitalik.eth,0", "is an ENS name"),
        ("address,label\n", "no rows"),
        ("", "no `address` column"),
        (b"PK\x03\x04" + bytes(100), "Save it as CSV"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "save a spreadsheet as CSV"),
        (f"bot,victim,label\n{A},{B},1", "addresses in several columns: bot, victim"),
    ],
)
def test_a_bad_label_file_is_named_with_its_line(content, message, saved):
    with pytest.raises(InputError, match=message):
        read_labels(saved(content))


def test_text_past_the_limit(saved, monkeypatch):
    monkeypatch.setattr(text, "LARGEST_TEXT", 1000)
    with pytest.raises(InputError, match="over 1 GB"):
        read_labels(saved(gzip.compress(b"a" * 10**6), "large.csv.gz"))


@pytest.mark.parametrize(
    "content",
    [
        f"address,gas,value,label\n{A},21000,1234.5,1\n{B},5e4,-0.25,0",
        f'address,gas,value,label\n{A},"21,000","1,234.5",1\n{B},"50,000",\u22120.25,0',
        f"address;gas;value;label\n{A};21.000;1.234,5;1\n{B};50.000;-0,25;0",
        f"address;gas;value;label\n{A};21 000;1234.5;1\n{B};50\u202f000;-0.25;0",
        f"index,address,gas,value,remarks,label,flag\n0,{A},21000,1234.5,2x,1,1\n1,{B},50000,-0.25,,0,0",
    ],
)
def test_feature_tables(content, saved):
    features, labels = read_feature_table(saved(content))
    assert features.to_dict(as_series=False) == {
        "address": [A, B],
        "gas": [21e3, 5e4],
        "value": [1234.5, -0.25],
    }
    assert labels["label"].to_list() == [1, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'address,gas\n{A},"21,000"', "line 2: '21,000' in column `gas` is ambiguous"),
        (f"address;gas\n{A};21.000\n{B};7", "line 2: '21.000' in column `gas` is ambiguous"),
        (f"address,gas\n{A},1\n{B},#DIV/0!", "line 3: '#DIV/0!' in column `gas` is not a finite number"),
        (f"address,gas\n{A},1\n{B},", "line 3: an empty cell"),
        (f"address,gas\n{A},1\n{A},2", "line 3: .* already has a row"),
    ],
)
def test_a_bad_feature_table(content, message, saved):
    with pytest.raises(InputError, match=message):
        read_feature_table(saved(content))


@pytest.mark.parametrize(
    "other", [[[1]], [{"a": 1}], [b"a"], [datetime(2023, 7, 13)], pl.Series(["a"], dtype=pl.Categorical)]
)
def test_typed_columns_that_hold_no_numbers_are_left_out(other):
    features, _ = read_feature_table(pl.DataFrame({"address": [A], "gas": [7], "other": other}))
    assert features.rows() == [(A, 7.0)]


def test_flags_are_features_in_a_csv_as_in_a_frame(saved):
    frame = pl.DataFrame({"address": [A, B], "is_contract": [True, False]})
    for source in (frame, saved(f"address,is_contract\n{A},TRUE\n{B},False")):
        assert read_feature_table(source)[0].rows() == [(A, 1.0), (B, 0.0)]


@given(st.integers(0, 10**38 - 1), st.sampled_from(["{}", "{:,}", "0x{:064x}"]))
def test_amounts_stay_exact(amount, spelling):
    column = "value_binary" if "x" in spelling else "value"
    table = from_frame("a file", pl.DataFrame({column: [spelling.format(amount)]}), {})
    assert cells.wei(table, column).item() == amount


@pytest.mark.parametrize(
    "cell", ["1.2E+18", "1200000000000000000.0", 1.2e18, "1.5", Decimal("1.5"), "21.000", "-1", "9" * 39]
)
def test_inexact_amounts_are_refused(cell):
    with pytest.raises(InputError, match=r"row 1: .* in column `value`"):
        cells.wei(from_frame("a file", pl.DataFrame({"value": [cell]}), {}), "value")


@pytest.mark.parametrize(
    "typed",
    [
        "2023-07-13T18:30",
        "2023-07-13 20:30+02:00",
        "2023-07-13 20:30 UTC+2",
        "Jul 13 2023 13:30 GMT-0500",
        "13/07/2023 18:30",
        "July 13, 2023 6:30 PM UTC",
    ],
)
def test_times(typed):
    assert parse_time(typed) == datetime(2023, 7, 13, 18, 30)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("01/02/2024", "ambiguous"),
        ("23-07-13", "ambiguous"),
        ("0001-01-01T00:00+02:00", "Cannot read"),
        ("July 2023", "lacks a day"),
        ("soon", "Cannot read"),
        ("", "Cannot read"),
    ],
)
def test_unclear_times(typed, message):
    with pytest.raises(InputError, match=message):
        parse_time(typed)


@pytest.mark.parametrize("make", [dict, pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_a_notebooks_frames(make):
    one, other = "0x" + "a" * 40, "0x" + "b" * 40
    frame = make({"Address": [one.upper(), other], "label": [True, False], "bot_id": ["0", "0"]})
    assert read_labels(frame).rows() == [(one, 1, "0"), (other, 0, None)]  # 0 stands for no bot
    if make is not dict:
        assert read_addresses(frame) == [one, other]


def test_what_is_no_table_is_refused():
    with pytest.raises(InputError, match="Give a path or a data frame"):
        read_labels(object())
