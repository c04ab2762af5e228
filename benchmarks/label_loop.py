"""The sandwich rule as a plain Python loop over a store's Parquet files.

It is the baseline of the labelling benchmark, and a second opinion in the tests.

    python -m benchmarks.label_loop STORE
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.parquet as pq

Log = tuple[Any, ...]  # the columns of the `logs` table
Parties = dict[int, tuple[bytes, bytes | None]]  # transaction index: its sender, and the contract called

# topic0: the event's family, and how many topics and words it has
SWAPS = {
    bytes.fromhex(topic): shape
    for topic, shape in {
        "d78ad95fa46c994b6551d0da85fc275fe613ce37657fb8d5e3d130840159d822": ("v2", 3, 4),
        "b3e2773606abfd36b5bd91394b3a54d1398336c65005baf7bf7a05efeffaf75b": ("v2", 3, 4),
        "c42079f94a6350d7e6235f29174924f928cc2ac818eb64fed8004e115fbcca67": ("v3", 3, 5),
        "19b47279256b2a23a1665c810c8d55a1758940ee09377d4f8d26497a3577dc83": ("v3", 3, 7),
        "40e9cecb9f5f1f1c5b9c97dec2917b7ee92e57ba5563708daca94dd84ad7112f": ("v4", 3, 6),
        "8b3e96f2b889fa771c53c981b40daf005f63f637f1869f707052d15a3dd97140": ("curve", 2, 4),
        "d013ca23e77a65003c2c659c5442c00c805371b7fc1ebd4c206c41d1536bd90b": ("curve", 2, 4),
        "b2e76ae99761dc136e598d4a629bb347eccb9532a5f8bbd72e18467c3c34cc98": ("curve", 2, 4),
        "143f1f8e861fbdeddd5b46e844b7d3ac7b86a122f36e8c463859ee6811b1f29c": ("curve", 2, 6),
        "2170c741c41531aec20e7c107c24eecfdd15e69c9bb0a8dd37b1840b9e0b207b": ("balancer_v2", 4, 2),
        "0874b2d545cb271cdbda4e093020c452328b24af12382ed62c4d00f5c26709db": ("balancer_v3", 4, 4),
    }.items()
}
TRANSFERS = {
    bytes.fromhex("ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"),
    bytes.fromhex("e1fffcc4923d04b559f4d29a8bfc6cda04eb5b0d3c460751c2402c5c5cc9109c"),
    bytes.fromhex("7fcf532c15f0a6db0bd6d0e038bea71d30d808c7d98cb3bf7268a95bf5081b65"),
}


@dataclass(slots=True, eq=False)
class Trade:
    index: int
    log_index: int
    address: bytes
    pool: bytes
    sides: tuple[Any, Any]
    amount_in: int
    amount_out: int
    recipient: bytes | None
    names_tokens: bool


class Transfer(NamedTuple):
    log_index: int
    token: bytes
    payer: bytes
    payee: bytes | None
    amount: int


class Trip(NamedTuple):
    front: Trade
    back: Trade
    victims: list[int]
    is_one_trader: bool
    is_plausible: bool
    private_contract: bytes | None

    @property
    def legs(self) -> tuple[int, int]:
        return self.front.index, self.back.index


def decode(log: Log) -> Trade | None:
    _, index, log_index, address, *topics, data = log
    family, topic_count, words = SWAPS[topics[0]]
    if len(data) != 32 * words or topics.count(None) != 4 - topic_count:
        return None

    def word(n: int, signed: bool = False) -> int:
        return int.from_bytes(data[32 * n : 32 * n + 32], signed=signed)

    pool, sides, recipient = address, (0, 1), None
    if family == "v2":
        paid, recipient = (word(0) - word(2), word(1) - word(3)), topics[2][12:]
    elif family == "v3":
        paid, recipient = (word(0, True), word(1, True)), topics[2][12:]
    elif family == "v4":
        paid, pool = (-word(0, True), -word(1, True)), topics[1]
    elif family == "curve":
        paid, sides = (word(1), -word(3)), ((topics[0], word(0)), (topics[0], word(2)))
    else:
        paid, sides = (word(0), -word(1)), (topics[2][12:], topics[3][12:])
        pool = topics[1] if family == "balancer_v2" else topics[1][12:]
    if paid[0] * paid[1] >= 0:
        return None
    sides = sides if paid[0] > 0 else sides[::-1]
    return Trade(index, log_index, address, pool, sides, max(paid), -min(paid), recipient, topic_count == 4)


def likeness(one: int, other: int) -> float:
    return min(one, other) / max(one, other)


def transfers_of(logs: list[Log]) -> list[Transfer]:
    return [
        Transfer(log_index, token, payer and payer[12:], payee and payee[12:], int.from_bytes(data))
        for _, _, log_index, token, _, payer, payee, _, data in logs
        if len(data) == 32
    ]


def token_of(trade: Trade, transfers: list[Transfer], is_in: bool) -> bytes | None:
    if trade.names_tokens:
        return trade.sides[not is_in]
    amount, least = trade.amount_in if is_in else trade.amount_out, 0.5 if trade.pool == trade.address else 1
    ranked = [
        (fit, -abs(moved.log_index - trade.log_index), moved.token)
        for moved in transfers
        if moved.payee not in (None, moved.payer) and (moved.payee if is_in else moved.payer) == trade.address
        if (fit := likeness(moved.amount, amount)) >= least
    ]
    return max(ranked)[2] if ranked else None


def balance_changes(transfers: list[Transfer]) -> dict[tuple[bytes, bytes | None], int]:
    changes: dict[tuple[bytes, bytes | None], int] = defaultdict(int)
    for moved in transfers:
        changes[moved.token, moved.payer] -= moved.amount
        changes[moved.token, moved.payee] += moved.amount
    wrapping = {(moved.token, moved.payer) for moved in transfers if moved.payee is None}
    return {key: change for key, change in changes.items() if key[1] and key not in wrapping}


def reversals(trades: list[Trade], parties: Parties) -> dict[tuple[Trade, Trade], set[bytes]]:
    by_party = defaultdict(list)
    for trade in trades:
        for party in {*parties[trade.index], trade.recipient} - {None}:
            by_party[party].append(trade)
    found = defaultdict(set)
    for party, own in by_party.items():
        senders = {parties[trade.index][0] for trade in own}
        if len(own) > 1 and (len(senders) <= 2 or party in senders):
            latest: dict[tuple[Any, Any], Trade] = {}
            for _, group in groupby(own, lambda trade: trade.index):
                together = list(group)
                for back in together:
                    if (front := latest.get(back.sides[::-1])) and party in parties[back.index]:
                        found[front, back].add(party)
                latest.update({trade.sides: trade for trade in together})
    return found


def round_trips(trades: list[Trade], parties: Parties, transfer_logs: dict[int, list[Log]]) -> Iterator[Trip]:
    for (front, back), shared in reversals(trades, parties).items():
        opening, closing = (transfers_of(transfer_logs[leg.index]) for leg in (front, back))
        token_in, token_out = token_of(front, opening, True), token_of(front, opening, False)
        size = {
            token_out: min(front.amount_out, back.amount_in),
            token_in: min(front.amount_in, back.amount_out),
        }
        closed = balance_changes(closing)
        keepers = {
            account
            for (token, account), change in balance_changes(opening).items()
            if token in size
            and account != front.address
            and change * (undone := closed.get((token, account), 0)) < 0
            if 10 * min(abs(change), abs(undone)) >= size[token]
        }
        senders = {parties[front.index][0], parties[back.index][0]}
        victims = [
            trade.index
            for trade in trades
            if front.index < trade.index < back.index
            if trade.sides == front.sides and parties[trade.index][0] not in senders
        ]
        is_one_trader = bool(keepers or not token_out) if len(senders) == 1 else bool(keepers & shared)
        is_plausible = len(senders) == 1 or (not token_out and leg_likeness(front, back) >= 0.99)
        contract = parties[front.index][1]
        private_contract = contract if contract in keepers & shared else None
        yield Trip(front, back, victims, is_one_trader, is_plausible, private_contract)


def leg_likeness(front: Trade, back: Trade) -> float:
    return max(likeness(front.amount_out, back.amount_in), likeness(front.amount_in, back.amount_out))


def profit(front: Trade, back: Trade) -> int:
    matched = min(front.amount_out, back.amount_in)
    return round(
        matched * (Fraction(back.amount_out, back.amount_in) - Fraction(front.amount_in, front.amount_out))
    )


def pair_off(trips: list[Trip]) -> Iterator[Trip]:
    """Keep a front's first back, and a back's last front."""
    used_fronts, used_backs = set(), set()
    for trip in sorted(trips, key=lambda trip: (trip.back.index, -trip.front.index)):
        if trip.front not in used_fronts and trip.back not in used_backs:
            yield trip
        used_fronts.add(trip.front)
        used_backs.add(trip.back)


def only_closes(trade: Trade, earlier: list[Trip]) -> bool:
    return (
        trade.sides[0] != earlier[0].front.sides[0]
        and trade.index == earlier[-1].back.index
        and trade.amount_in <= 1.25 * earlier[-1].front.amount_out
    )


def sandwiches_in_block(logs: Iterator[Log], parties: Parties) -> Iterator[Trip]:
    pools: dict[tuple[bytes, bytes], dict[tuple[Any, ...], Trade]] = defaultdict(dict)
    transfer_logs = defaultdict(list)
    for log in logs:
        if log[4] in TRANSFERS:
            transfer_logs[log[1]].append(log)
        elif log[4] in SWAPS and (swap := decode(log)):
            trade = pools[swap.address, swap.pool].setdefault((swap.index, swap.sides), swap)
            if trade is not swap:
                trade.amount_in += swap.amount_in
                trade.amount_out += swap.amount_out
                trade.recipient = swap.recipient

    trips = [
        trip
        for trades in pools.values()
        if len(trades) > 1
        for trip in round_trips(list(trades.values()), parties, transfer_logs)
    ]
    linked = {trip.legs for trip in trips if trip.is_one_trader}
    traders = {trip.legs: trip.private_contract for trip in trips if trip.private_contract}
    trips = list(pair_off([trip for trip in trips if trip.is_plausible or trip.legs in linked]))
    series, attacks = defaultdict(list), defaultdict(list)
    for trip in sorted((trip for trip in trips if trip.victims), key=lambda trip: trip.front.log_index):
        front = trip.front
        earlier = series[front.address, front.pool, traders.get(trip.legs, parties[front.index][0])]
        if not earlier or not only_closes(front, earlier):
            attacks[trip.legs].append(trip)
        earlier.append(trip)

    for (front, back), attack in attacks.items():
        is_tight = len({victim for trip in attack for victim in trip.victims}) == back - front - 1
        least = 0.25 if is_tight or parties[front][0] == parties[back][0] else 0.99
        if (front, back) in linked and any(
            profit(trip.front, trip.back) > 0 and leg_likeness(trip.front, trip.back) >= least
            for trip in attack
        ):
            yield from attack


def rows(path: Path, columns: list[str] | None = None) -> Iterator[tuple[Any, ...]]:
    return zip(*(column.to_pylist() for column in pq.ParquetFile(path).read(columns).columns), strict=True)


def find_sandwiches(root: Path) -> Iterator[tuple[int, str, int, int, list[int], int]]:
    """Rows of block, pool, front index, back index, victim indexes and profit."""
    for part in json.loads((root / "manifest.json").read_text())["parts"]:
        if "logs" not in part["files"]:
            continue
        parties: dict[int, Parties] = defaultdict(dict)
        columns = ["block_number", "transaction_index", "from_address", "to_address"]
        for block, index, sender, contract in rows(
            root / f"data/transactions/{part['name']}.parquet", columns
        ):
            parties[block][index] = sender, contract
        for block, logs in groupby(rows(root / f"data/logs/{part['name']}.parquet"), itemgetter(0)):
            for front, back, victims, *_ in sandwiches_in_block(logs, parties[block]):
                yield block, f"0x{front.pool.hex()}", front.index, back.index, victims, profit(front, back)


if __name__ == "__main__":
    print(json.dumps({"sandwiches": sum(1 for _ in find_sandwiches(Path(sys.argv[1])))}))
