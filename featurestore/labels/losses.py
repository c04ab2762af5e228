"""What each victim would have got had the attacker's legs not run.

The pool is run again as it was before the front, with everyone else's swaps and the same amounts paid in.
This is Python because it is sequential, and multiplies wider integers than SQL can.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal, localcontext
from itertools import groupby
from typing import Any, NamedTuple

Reserves = tuple[Decimal, Decimal]

_DIGITS = 100
_Q96 = Decimal(2**96)
_USUAL_FEE = Decimal("0.003")


class Event(NamedTuple):
    """A row of the view `pool_events`: a swap, or a change of liquidity."""

    block_number: int
    first_index: int
    market: int
    transaction_index: int
    is_leg: bool
    is_victim: bool
    token0: bytes | None
    token1: bytes | None
    amount0: str | None  # paid into the pool
    amount1: str | None
    is_swap: bool
    added_liquidity: str | None
    first: bytes | None  # the two words of the state that it left
    second: bytes | None
    is_concentrated: bool | None
    received: bytes | None  # by a victim, after any tax

    @property
    def amounts(self) -> tuple[int, int]:
        return int(self.amount0 or 0), int(self.amount1 or 0)

    @property
    def trade(self) -> tuple[int, int, int]:
        """The side that it pays in, how much it pays, and how much comes out."""
        amounts = self.amounts
        side = int(amounts[1] > 0)
        return side, amounts[side], -amounts[1 - side]


@dataclass
class Pool:
    """A constant product. Within one range, concentrated liquidity is one too, but keeps its fees apart."""

    reserves: list[Decimal]
    fee: Decimal = _USUAL_FEE
    is_concentrated: bool = False

    def swap(self, side: int, paid: int) -> int:
        counted = paid * (1 - self.fee)
        counted = Decimal(int(counted)) if self.is_concentrated else counted
        out = counted * self.reserves[1 - side] / (self.reserves[side] + counted)
        self.reserves[side] += counted if self.is_concentrated else paid
        self.reserves[1 - side] -= out if self.is_concentrated else int(out)
        return int(out)


def losses(rows: Iterable[tuple[Any, ...]]) -> Iterator[dict[str, Any]]:
    """A row for each attack, market and victim in these rows of `pool_events`."""
    for (block_number, first_index, market), group in groupby(
        map(Event._make, rows), lambda event: event[:3]
    ):
        events = list(group)
        with localcontext(prec=_DIGITS):
            outputs, method = _outputs_without_legs(events)
        trades = defaultdict(list)
        for place, event in enumerate(events):
            if event.is_victim:
                trades[event.transaction_index].append((event, outputs.get(place)))
        for index, swaps in trades.items():
            key = {"block_number": block_number, "first_index": first_index, "market": market}
            yield key | {"transaction_index": index} | _loss(swaps, method)


def _loss(swaps: list[tuple[Event, int | None]], method: str | None) -> dict[str, Any]:
    side = int(sum(swap.amounts[1] for swap, _ in swaps) > 0)
    swaps = [(swap, output) for swap, output in swaps if swap.trade[0] == side]
    tokens = (swaps[0][0].token0, swaps[0][0].token1)
    trade = {"token_in": tokens[side], "token_out": tokens[1 - side]}
    got = due = 0
    for swap, output in swaps:
        out = swap.trade[2]
        received = int.from_bytes(swap.received) if swap.received else out
        tax_per_trillion = ((out - received) * 10**12 + out // 2) // out
        got, due = got + received, due + (output or 0) - (output or 0) * tax_per_trillion // 10**12
    if not due:
        return trade
    paid = float(sum(swap.trade[1] for swap, _ in swaps))
    return trade | {
        "amount_in": paid,
        "loss": str(due - got),
        "loss_share": 1 - got / due,
        "loss_method": method,
    }


def _outputs_without_legs(events: list[Event]) -> tuple[dict[int, int], str | None]:
    """What each swap that is no leg would have paid out, by its place among the events, and the method."""
    events = events[: max(place for place, event in enumerate(events) if event.is_victim) + 1]
    try:
        logged, is_exact = _pool_from_logs(events)
        if logged and is_exact:
            return _replay(logged, events), "concentrated" if logged.is_concentrated else "constant_product"
        # The trades alone tell nothing of a pool whose depth the attacker changed.
        if logged and any(event.is_leg and not event.is_swap for event in events):
            return _replay(logged, events), "estimated"
        fitted = _fitted_pool([event for event in events if event.is_swap])
        pool = logged if logged and not logged.is_concentrated else fitted or logged
        return (_scaled(pool, events), "estimated") if pool else ({}, None)
    except ArithmeticError:  # No pool could have made these trades.
        return {}, None


def _replay(start: Pool, events: list[Event]) -> dict[int, int]:
    pool, outputs = replace(start, reserves=list(start.reserves)), {}
    for place, event in enumerate(events):
        if event.is_swap and not event.is_leg:
            outputs[place] = pool.swap(*event.trade[:2])
        elif not event.is_leg:
            pool.reserves = [held + added for held, added in zip(pool.reserves, event.amounts, strict=True)]
    return outputs


def _pool_from_logs(events: list[Event]) -> tuple[Pool | None, bool]:
    """The pool before the attack, if its logs show it, and whether it explains the swaps exactly."""
    if not all(_reserves_after(event) for event in events if event.is_swap):
        return None, False
    start, front = next((place, event) for place, event in enumerate(events) if event.is_swap)
    reserves, is_concentrated = _reserves_before(front), bool(front.is_concentrated)
    for added in events[:start]:  # The front may add liquidity before it swaps.
        share = 1 - Decimal(added.added_liquidity or 0) / int.from_bytes(front.second or b"")
        reserves = (reserves[0] * share - added.amounts[0], reserves[1] * share - added.amounts[1])
    # Uniswap V2 logs its reserves, so it does no harm that a front often takes less than it could.
    checked = [event for event in events if event.is_swap and (is_concentrated or not event.is_leg)]
    fee = round(_fee_paid(max(checked, key=lambda swap: min(swap.trade[1:]))), 6)
    is_exact = all(abs(_fee_paid(swap) - fee) <= 1e-9 + 2 / min(swap.trade[1:]) for swap in checked)
    if is_concentrated:
        is_exact &= len(checked) == len(events) and len({swap.second for swap in checked}) == 1
        fee = fee if is_exact else _fee_paid(front)  # The front is the likeliest to have stayed in one range.
    if min(reserves) <= 0 or not 0 <= fee < 1:
        return None, False
    return Pool(list(reserves), fee, is_concentrated), is_exact


def _reserves_after(swap: Event) -> Reserves | None:
    first, second = (Decimal(int.from_bytes(word or b"")) for word in (swap.first, swap.second))
    if not first or not second:
        return None
    return (second * _Q96 / first, second * first / _Q96) if swap.is_concentrated else (first, second)


def _reserves_before(swap: Event) -> Reserves:
    side, paid, out = swap.trade
    after = _reserves_after(swap) or (Decimal(0), Decimal(0))
    reserve_out = after[1 - side] + out
    reserve_in = after[0] * after[1] / reserve_out if swap.is_concentrated else after[side] - paid
    return (reserve_out, reserve_in) if side else (reserve_in, reserve_out)


def _fee_paid(swap: Event) -> Decimal:
    side, paid, out = swap.trade
    before = _reserves_before(swap)
    return 1 - out * before[side] / (paid * (before[1 - side] - out))


def _fitted_pool(swaps: list[Event]) -> Pool | None:
    """The constant product that gives the first victim, and all swaps before it as one, what they got."""
    place = next(place for place, swap in enumerate(swaps) if swap.is_victim)
    side, paid, rounded = swaps[place].trade
    pushed = Decimal(sum(swap.amounts[side] for swap in swaps[:place]))
    # Pools round their outputs down, by half a unit on average.
    taken, out = (
        Decimal("0.5") - sum(swap.amounts[1 - side] for swap in swaps[:place]),
        Decimal("0.5") + rounded,
    )
    if min(pushed, taken) <= 0 or paid * taken <= out * pushed:  # The victim got no worse a price.
        return None
    reserve_in = out * (pushed + paid * (1 - _USUAL_FEE)) / (paid * taken / pushed - out)
    reserve_out = taken + taken * reserve_in / (pushed * (1 - _USUAL_FEE))
    return Pool([reserve_out, reserve_in] if side else [reserve_in, reserve_out])


def _scaled(pool: Pool, events: list[Event]) -> dict[int, int]:
    """Each victim's real output, times how much better a pool like the real one pays without the legs."""
    with_legs = _replay(pool, [event._replace(is_leg=False) for event in events])
    return {
        place: events[place].trade[2] * output // with_legs[place]
        for place, output in _replay(pool, events).items()
        if events[place].is_victim
    }
