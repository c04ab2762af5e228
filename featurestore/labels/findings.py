"""What `gtx label` stores for each block, and the steps in `sql/` that lead to it."""

from functools import cache
from pathlib import Path

from gtx.etl.store.manifest import Manifest
from gtx.sql import catalog

# Kinds of part. The first keeps the name that it has in format 1, so that new findings replace the old.
FINDINGS = "verdicts"
USER_EXCHANGES = "user_exchanges"

_BALANCE = "STRUCT(token BLOB, amount VARCHAR, counter_token BLOB, counter_amount DOUBLE)"
_VICTIM = """STRUCT(
    transaction_index INTEGER, transaction_hash BLOB, address BLOB, token_in BLOB, token_out BLOB,
    amount_in VARCHAR, amount_out VARCHAR
)"""
_POOL = f"""STRUCT(
    market UBIGINT, protocol VARCHAR, pool BLOB, token_in BLOB, token_out BLOB, front_index INTEGER,
    back_index INTEGER, called BLOB, front_amount_in VARCHAR, front_amount_out VARCHAR,
    back_amount_in VARCHAR, back_amount_out VARCHAR, victims {_VICTIM}[], profit VARCHAR
)"""

# The tables of a part, each named after the step that yields its rows. `losses.py` yields the last.
TABLES = {
    "acts": {
        "block_number": "BIGINT",
        "first_index": "INTEGER",
        "block_time": "TIMESTAMP",
        **dict.fromkeys(("leg_indexes", "victim_indexes"), "INTEGER[]"),
        **dict.fromkeys(("strategy", "protocol", "builder"), "VARCHAR"),
        **dict.fromkeys(("leg_hashes", "senders", "borrowers"), "BLOB[]"),
        **dict.fromkeys(("contract", "pool", "fee_recipient"), "BLOB"),
        **dict.fromkeys(("gas_cost_ether", "tip_ether", "logged_payment_ether"), "DOUBLE"),
        "balances": f"{_BALANCE}[]",
        "pools": f"{_POOL}[]",
        "pool_count": "BIGINT",
        "logs_ether": "BOOLEAN",
        "run": "BIGINT",
    },
    "flawed_trips": {
        "block_number": "BIGINT",
        **dict.fromkeys(("front_index", "back_index"), "INTEGER"),
        **dict.fromkeys(("pool", "front_sender", "back_sender"), "BLOB"),
        "reason": "VARCHAR",
    },
    "quotes": {"block_number": "BIGINT", "token": "BLOB", "ether": "DOUBLE", "usd": "DOUBLE"},
    "losses": {
        "block_number": "BIGINT",
        **dict.fromkeys(("first_index", "transaction_index"), "INTEGER"),
        "market": "UBIGINT",
        **dict.fromkeys(("loss", "loss_method"), "VARCHAR"),
        **dict.fromkeys(("token_in", "token_out"), "BLOB"),
        **dict.fromkeys(("amount_in", "loss_share"), "DOUBLE"),
    },
}
LAST_STEPS = ("acts", "flawed_trips", "quotes", "pool_events")


def steps(*last: str) -> list[catalog.Definition]:
    """The files that lead from stored blocks to these views, each after what it needs."""
    return catalog.in_order_of_use(last or LAST_STEPS, {})


@cache
def _own_rule() -> bytes:
    here = Path(__file__)
    others = (here.with_name("losses.py"), Path(catalog.__file__).parent / "ledger/exchanges.toml")
    sql = " ".join(" ".join(step.body.split()) for step in steps())
    return sql.encode() + b"".join(path.read_bytes() for path in others)


def rule_digest(manifest: Manifest) -> str:
    """Tags stored findings, so that a changed rule or a new exchange labels every block again."""
    import xxhash

    added = [part.files[USER_EXCHANGES].checksum for part in manifest.parts_with(USER_EXCHANGES)]
    return xxhash.xxh3_64_hexdigest(_own_rule() + "".join(added).encode())
