"""The settings of a simulated chain."""

from msgspec import Struct


class Scenario(Struct, frozen=True, kw_only=True):
    seed: int = 0
    accounts: int = 80_000  # ordinary users
    bots: int = 80  # sandwich bots on the exchanges that `gtx label` knows
    hidden_bots: int = 10  # sandwich bots that work only on the exchange that it does not know
    transactions_per_block: int = 190
    attacks_per_block: float = 0.8
    logs: bool = True  # without them, calldata is left out too
