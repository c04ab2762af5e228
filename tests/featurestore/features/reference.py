"""The features as docs/features.md words them, slowly and with no SQL."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise
from math import log2, sqrt
from typing import NamedTuple

import pytest

ETHER = 10**18


class Tx(NamedTuple):
    block: int
    index: int
    time: int
    sender: str | None
    to: str | None
    gas: int = 21_000
    value: int = 0
    success: bool | None = True
    created: str | None = None
    gas_limit: int = 10**12
    price: int = 10**9
    method: str | None = None


def history_of(address, transactions):
    involved = [tx for tx in transactions if address in (tx.sender, tx.to, tx.created)]
    return sorted(involved, key=lambda tx: (tx.block, tx.index))


def mean(values):
    values = list(values)
    return float(sum(map(Fraction, values)) / len(values)) if values else 0


def deviation(values):
    centre = Fraction(sum(values), len(values))
    return (
        sqrt(sum((value * centre.denominator - centre.numerator) ** 2 for value in values) / len(values))
        / centre.denominator
    )


def paper_features(history, window=600):
    steps = [abs(second.gas - first.gas) for first, second in pairwise(history)]
    timed = [(tx.time, tx.gas) for tx in history]
    windows = [[gas for time, gas in timed if tx.time - window < time <= tx.time] for tx in history]
    return {
        "avg_gas": mean(tx.gas for tx in history),
        "avg_gas_fluctuation": mean(steps),
        "max_gas_fluctuation": max(steps, default=0),
        "short_term_gas_fluctuation": mean(deviation(gas) for gas in windows if len(gas) >= 2),
        "avg_gas_value_ratio": mean(tx.gas * ETHER / tx.value for tx in history if tx.value),
        "tx_count": len(history),
        "failure_rate": mean(not tx.success for tx in history if tx.success is not None),
        "creation_rate": mean(tx.to is None for tx in history),
        "avg_value": mean(tx.value for tx in history) / ETHER,
        "max_value": max((tx.value for tx in history), default=0) / ETHER,
        "short_term_max_trades": max(map(len, windows), default=0),
        "short_term_bursts": sum(len(gas) >= 10 for gas in windows),
        "zero_value_ratio": mean(tx.value == 0 for tx in history),
    }


def further_features(address, history):
    def is_sent(tx):
        return tx.sender == address

    def counterparty(tx):
        return is_sent(tx), (tx.to or tx.created) if is_sent(tx) else tx.sender

    def method(tx):
        return tx.method if tx.to else None

    def change(first, second, field):
        return log2(getattr(second, field) + 1) - log2(getattr(first, field) + 1)

    def share(count):
        return count / len(history) if history else 0

    counterparties = Counter(map(counterparty, history))
    methods = Counter(filter(None, map(method, history)))
    blocks = {tx.block for tx in history}
    pairs = [(a, b) for a, b in pairwise(history) if a.block == b.block and is_sent(a) == is_sent(b)]
    brackets = sum(
        2 <= b.index - a.index <= 11 and counterparty(a) == counterparty(b) and bool(method(a) and method(b))
        for a, b in pairs
    )
    return {
        "sent_share": mean(map(is_sent, history)),
        "avg_sent_value": mean(tx.value for tx in history if is_sent(tx)) / ETHER,
        "avg_received_value": mean(tx.value for tx in history if not is_sent(tx)) / ETHER,
        "dust_share": mean(0 < tx.value < ETHER // 10**6 for tx in history),
        "call_share": share(methods.total()),
        "avg_gas_limit_use": mean(min(tx.gas / tx.gas_limit, 1) for tx in history if tx.gas_limit),
        "distinct_recipients": sum(sent for sent, _ in counterparties),
        "distinct_senders": sum(not sent for sent, _ in counterparties),
        "distinct_methods": len(methods),
        "top_counterparty_share": share(max(counterparties.values(), default=0)),
        "top_method_share": share(max(methods.values(), default=0)),
        "active_blocks": len(blocks),
        "lifetime_seconds": history[-1].time - history[0].time if history else 0,
        "max_gap_seconds": max((b.time - a.time for a, b in pairwise(history)), default=0),
        "min_position": min((tx.index for tx in history), default=0),
        "typical_position": 2 ** mean(log2(tx.index + 1) for tx in history) if history else 0,
        "block_top_share": mean(tx.index < 10 for tx in history),
        "gas_price_swing": mean(
            abs(change(a, b, "price")) for a, b in pairwise(history) if a.block != b.block
        ),
        "pairs_per_block": len(pairs) / len(blocks) if blocks else 0,
        "pair_distance": 2 ** mean(log2(b.index - a.index) for a, b in pairs) if pairs else 0,
        "pair_gas_price_ratio": mean(change(a, b, "price") for a, b in pairs),
        "pair_gas_price_swing": mean(abs(change(a, b, "price")) for a, b in pairs),
        "pair_gas_swing": mean(abs(change(a, b, "gas")) for a, b in pairs),
        "pair_same_method_share": mean(method(a) is not None and method(a) == method(b) for a, b in pairs),
        "brackets": brackets,
        "bracket_share": share(brackets),
    }


def assert_matches(row, history, window=600):
    """The 13 to 1e-9 relative. The others too, or to 1e-12, since a mean of logarithms can be near 0."""
    row = dict(row)
    address = row.pop("address")
    expected = paper_features(history, window)
    assert {name: row.pop(name) for name in expected} == pytest.approx(expected, rel=1e-9, abs=0), address
    if row:
        assert row == pytest.approx(further_features(address, history), rel=1e-9, abs=1e-12), address
