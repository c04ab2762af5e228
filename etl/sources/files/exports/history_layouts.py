"""The layouts in which accounts' histories are saved. All convert to the table `histories`."""

from ....datasets import DATASETS, Column, Dataset, Exported, Need, Type

FAILURE_FLAGS = ("is_error", "iserror")
DUNE_TYPES = {"Legacy": "0", "AccessList": "1", "DynamicFee": "2"}  # later ones go by their numbers

_HISTORIES = DATASETS["histories"]
_NEEDS = {
    **dict.fromkeys(("block_time", "value_wei", "gas_limit", "gas_price_wei"), Need.VALUES),
    **dict.fromkeys(("nonce", "to_address", "success", "input"), Need.COLUMN),
}
_SHORT_NAMES = {
    "transaction_hash": ("hash",),
    "from_address": ("from",),
    "to_address": ("to",),
    "value_wei": ("value",),
}


def _layout(exported: Exported) -> Dataset:
    columns = {**_HISTORIES.columns, "confirmations": Column(Type.BIGINT, stored=False)}
    return _HISTORIES._replace(columns=columns, exported=exported)


# Etherscan's rows of an account.
TXLIST = _layout(
    Exported(
        signs=[{"hash", "from", "to"}],
        names={
            **_SHORT_NAMES,
            "block_number": ("blocknumber",),
            "block_time": ("time_stamp", "timestamp"),
            "transaction_index": ("transactionindex",),
            "contract_address": ("contractaddress",),
            "gas_limit": ("gas",),
            "gas_used": ("gasused",),
            "gas_price_wei": ("gas_price", "gasprice"),
            # Not `txreceipt_status`, which is empty before Byzantium and at times wrong after it.
            "success": FAILURE_FLAGS,
        },
        # A genesis allocation has no sender.
        needs=_NEEDS | {"success": Need.VALUES, "from_address": Need.COLUMN, "contract_address": Need.COLUMN},
    )
)

# Dune's `ethereum.transactions`.
DUNE = _layout(
    Exported(
        signs=[{"hash", "from", "to", sign} for sign in ("block_time", "block_date", "gas_limit")],
        names={
            **_SHORT_NAMES,
            "transaction_index": ("index",),
            "gas_price_wei": ("effective_gas_price", "gas_price"),
            "input": ("data",),
            "max_fee_per_gas_wei": ("max_fee_per_gas",),
            "max_priority_fee_per_gas_wei": ("max_priority_fee_per_gas",),
            "l1_fee_wei": ("l1_fee",),
        },
        needs=_NEEDS,
    )
)

# A table of transactions, such as BigQuery's, that was selected by account and comes without headers.
SELECTED = _layout(DATASETS["transactions"].exported._replace(needs=_NEEDS))
