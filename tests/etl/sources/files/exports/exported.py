"""What the import tests share."""

import csv

import gtx
from gtx.etl.blockset import BlockSet

FIRST, LAST = 17686110, 17686115  # with sandwiches, failures and a contract's creation
BLOCKS = BlockSet.between(FIRST, LAST)


def rows_of(store, view, columns="*", blocks=BLOCKS):
    where = f"block_number BETWEEN {blocks.first} AND {blocks.last}"
    return gtx.connect(store).sql(f"SELECT {columns} FROM {view} WHERE {where} ORDER BY ALL").fetchall()


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
