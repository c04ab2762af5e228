"""One row per transaction of the accounts whose histories were fetched or imported."""

from .transactions import DATASET as TRANSACTIONS

DATASET = TRANSACTIONS._replace(name="histories", kind="histories", key=("transaction_hash",))
