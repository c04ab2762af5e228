from datetime import datetime

import pytest
import xlsxwriter

from gtx.etl.errors import InputError
from gtx.etl.sources.files.tables.addresses import ADDRESS_SPELLINGS, read_addresses
from gtx.etl.sources.files.tables.feature_table import read_feature_table
from gtx.etl.sources.files.tables.labels import read_labels
from gtx.etl.sources.files.tables.table import read_table
from gtx.etl.sources.files.tables.times import parse_time

A, B = "0x" + "a1" * 20, "0x" + "00" * 19 + "e5"


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                    sheet.write_row(number, 1, row)
        return tmp_path / "book.xlsx"

    return save


def test_the_workbook_of_the_cases(shared):
    addresses = read_addresses(shared / "cases/xlsx-addresses/addresses.xlsx")
    assert len(addresses) == 3 and "0xb1ce525fee1fc0a56046bbc03f7a5b2810279175" in addresses


def test_labels_under_a_title_on_a_later_sheet(workbook):
    rows = [[], ["Bots, in May"], [], ["Searcher", "Label", "Bot id"], [A, True, 7], [], [B, 0]]
    path = workbook(Empty=[], Notes=[["Read me"]], Bots=rows)
    assert read_labels(path).rows() == [(A, 1, "7"), (B, 0, None)]
    assert read_addresses(path) == [A, B]


def test_a_bare_list(workbook):
    assert read_addresses(workbook(Bots=[[A], [B[2:].replace("e", "1")]])) == [A, B.replace("e", "1")]


def test_numbers_and_dates_keep_their_values(workbook):
    numbers = [1e-12, 0.1234567890123456, 1.5e20, -21000.0]
    path = workbook(Features=[["address", *"abcd"], [A, *numbers]])
    assert read_feature_table(path)[0].rows() == [(A, *numbers)]

    path = workbook(Request=[["address", "as_of"], [A, datetime(2024, 2, 1)], [B, 17686110]])
    date, block = read_table(path, ADDRESS_SPELLINGS).rows["as_of"]
    assert (parse_time(date), block) == (datetime(2024, 2, 1), "17686110")


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"Bots": [[], [], ["address"], [A], ["0x12"]]}, "line 5: '0x12' is not an address"),
        ({"Bots": [[A]], "Victims": [[B]]}, "several sheets: Bots, Victims"),
        ({"Notes": [["Read me"]]}, "holds 0 addresses"),
        ({"Bots": {0: [A], 1_000_000: [None] * 99 + ["stray"]}}, "spans over 50,000,000 cells"),
    ],
)
def test_bad_workbooks(sheets, message, workbook):
    with pytest.raises(InputError, match=message):
        read_addresses(workbook(**sheets))
