"""The settings of a simulated chain."""

from msgspec import Struct


class Scenario(Struct, frozen=True, kw_only=True):
    seed: int = 0
    accounts: int = 80_000  # ordinary users
    bots: int = 34  # sandwich bots on the exchanges whose swap events gtx knows
    hidden_bots: int = 4  # sandwich bots that work only on an exchange with an event of its own
    transactions_per_block: int = 190
    attacks_per_block: float = 0.8
    logs: bool = True  # without them, calldata is left out too
