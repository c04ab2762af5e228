"""One row per address and range of blocks for which `histories` holds all its transactions."""

from ._declaration import Column, Dataset, Type

DATASET = Dataset(
    name="coverage",
    kind="coverage",
    key=(),  # ranges may overlap and repeat
    columns={
        "address": Column(Type.ADDRESS, required=True),
        "first_block": Column(Type.BIGINT, required=True),
        "last_block": Column(Type.BIGINT, required=True),
        # False while the fetch that asked for the address has not finished.
        "whole": Column(Type.BOOLEAN, required=True),
    },
)
