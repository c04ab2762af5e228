"""Tokens, pools and a lender that work in exact integers and emit the logs of real contracts."""

from functools import cache
from math import isqrt, log

from eth_hash.auto import keccak

from gtx.etl.chains import CHAINS, MAINNET
from gtx.simulation import pools
from gtx.simulation.population import Population

BASE, TOKEN = 0, 1  # the two sides of a pool
WETH = bytes.fromhex(CHAINS[MAINNET].wrapped_native[2:])

_AAVE = bytes.fromhex("87870bca3f3fd6335c3f4ce8392d69350b4fa4e2")
_WIDEST_TICK = 887_220
_SWAP_EVENTS = {
    "uniswap_v2": "Swap(address,uint256,uint256,uint256,uint256,address)",
    "uniswap_v3": "Swap(address,address,int256,int256,uint160,uint128,int24)",
    "aerodrome": "Swap(address,address,uint256,uint256,uint256,uint256)",
    "hidden": "SwapThatGtxDoesNotKnow(address,address,uint256,uint256,uint256,uint256)",
}

type Log = tuple[bytes, bytes, bytes | None, bytes | None, bytes | None, bytes]  # address, four topics, data


class Exchanges:
    """Every pool keeps a constant product, at a fee of 0.3%. So does Uniswap V3 over its widest range."""

    def __init__(self, population: Population, reserves: pools.Reserves) -> None:
        self.reserves = reserves
        self.logs: list[Log] = []
        self._exchange: list[str] = population.pools.exchange.tolist()
        self._addresses: list[bytes] = population.addresses[population.pool_contracts].tolist()
        tokens = population.addresses[population.tokens.numbers].tolist() * 2
        bases = [pools.DOLLAR if is_dollar else WETH for is_dollar in population.pools.has_dollar_base]
        self._tokens: list[tuple[bytes, bytes]] = list(zip(bases, tokens, strict=True))
        self._taxed = {token for token, taxed in zip(tokens, population.pools.is_taxed, strict=True) if taxed}
        self._uncollected_fees = [[0, 0] for _ in reserves]  # in Uniswap V3, since liquidity was last added

    def emit(self, contract: bytes, event: str, indexed: tuple[bytes | int, ...], *data: bytes | int) -> None:
        topic1, topic2, topic3 = (*map(_word, indexed), None, None, None)[:3]
        self.logs.append((contract, _topic0(event), topic1, topic2, topic3, b"".join(map(_word, data))))

    def transfer(self, token: bytes, source: bytes, recipient: bytes, amount: int) -> int:
        """Return the amount that arrives."""
        if token in self._taxed:
            tax = int(amount * pools.TAX)
            self.emit(token, "Transfer(address,address,uint256)", (source, token), tax)
            amount -= tax
        self.emit(token, "Transfer(address,address,uint256)", (source, recipient), amount)
        return amount

    def buy(self, pool: int, wei: int, payer: bytes, recipient: bytes) -> int:
        """Pay WETH for a pool's token, by way of the dollar if need be. Return the tokens that arrive."""
        is_direct = self._tokens[pool][BASE] == WETH
        paid = wei if is_direct else self.swap(pools.DOLLAR_POOL, BASE, wei, payer, payer)
        return self.swap(pool, BASE, paid, payer, recipient)

    def sell(self, pool: int, tokens: int, payer: bytes, recipient: bytes) -> int:
        """The reverse of `buy`. Return the WETH that arrives."""
        received = self.swap(pool, TOKEN, tokens, payer, recipient)
        is_direct = self._tokens[pool][BASE] == WETH
        return received if is_direct else self.swap(pools.DOLLAR_POOL, TOKEN, received, recipient, recipient)

    def price(self, pool: int) -> float:
        """Of the smallest unit of the pool's token, in wei."""
        price = self.reserves[pool][BASE] / self.reserves[pool][TOKEN]
        return price if self._tokens[pool][BASE] == WETH else price * self.price(pools.DOLLAR_POOL)

    def cost_of(self, pool: int, side: int, wanted: int) -> int:
        """How much must be paid into one side of a pool to get `wanted` of the other."""
        reserves = self.reserves[pool]
        return 1000 * reserves[side] * wanted // (997 * (reserves[1 - side] - wanted)) + 1

    def swap(self, pool: int, side: int, amount: int, payer: bytes, recipient: bytes) -> int:
        """Pay into one side of a pool, and return how much of the other arrives."""
        reserves, address, exchange = self.reserves[pool], self._addresses[pool], self._exchange[pool]
        paid = self.transfer(self._tokens[pool][side], payer, address, amount)
        received = 997 * paid * reserves[1 - side] // (1000 * reserves[side] + 997 * paid)
        arrived = self.transfer(self._tokens[pool][1 - side], address, recipient, received)

        fee_set_aside = 3 * paid // 1000 if exchange == "uniswap_v3" else 0
        self._uncollected_fees[pool][side] += fee_set_aside
        reserves[side] += paid - fee_set_aside
        reserves[1 - side] -= received

        reserve0, reserve1 = self._in_token_order(pool, *reserves)
        change = (paid, -received) if side == BASE else (-received, paid)
        change0, change1 = self._in_token_order(pool, *change)
        if exchange == "uniswap_v3":
            root_price, tick = (
                isqrt((reserve1 << 192) // reserve0),
                int(log(reserve1 / reserve0, 1.0001) // 1),
            )
            data: tuple[int, ...] = (change0, change1, root_price, self._liquidity(pool), tick)
        else:
            data = (max(change0, 0), max(change1, 0), max(-change0, 0), max(-change1, 0))
        if exchange == "uniswap_v2":
            self.emit(address, "Sync(uint112,uint112)", (), reserve0, reserve1)
        self.emit(address, _SWAP_EVENTS[exchange], (payer, recipient), *data)
        return arrived

    def add_liquidity(self, pool: int, share: float, owner: bytes) -> list[int]:
        """Make a Uniswap V3 pool deeper by that share. Return what was paid in, of each side."""
        amounts = [int(reserve * share) for reserve in self.reserves[pool]]
        liquidity = self._move_reserves(pool, amounts)
        self._uncollected_fees[pool] = [0, 0]
        for token, amount in zip(self._tokens[pool], amounts, strict=True):
            self.transfer(token, owner, self._addresses[pool], amount)
        event = "Mint(address,address,int24,int24,uint128,uint256,uint256)"
        position = (owner, -_WIDEST_TICK, _WIDEST_TICK)
        self.emit(
            self._addresses[pool], event, position, owner, liquidity, *self._in_token_order(pool, *amounts)
        )
        return amounts

    def remove_liquidity(self, pool: int, share: float, owner: bytes) -> list[int]:
        """Undo `add_liquidity` with the same share. Return what was paid out, fees included."""
        address, position = self._addresses[pool], (owner, -_WIDEST_TICK, _WIDEST_TICK)
        owned = share / (1 + share)
        burnt = [int(reserve * owned) for reserve in self.reserves[pool]]
        liquidity = -self._move_reserves(pool, [-amount for amount in burnt])
        event = "Burn(address,int24,int24,uint128,uint256,uint256)"
        self.emit(address, event, position, liquidity, *self._in_token_order(pool, *burnt))
        amounts = [burnt[side] + int(self._uncollected_fees[pool][side] * owned) for side in (BASE, TOKEN)]
        for token, amount in zip(self._tokens[pool], amounts, strict=True):
            self.transfer(token, address, owner, amount)
        event = "Collect(address,address,int24,int24,uint128,uint128)"
        self.emit(address, event, position, owner, *self._in_token_order(pool, *amounts))
        return amounts

    def liquidate(self, borrower: bytes, debt: int, liquidator: bytes) -> int:
        """Repay a borrower's dollars at Aave. Return the WETH seized for it, with a bonus of 5%."""
        seized = int(debt * self.price(pools.DOLLAR_POOL) * 1.05)
        self.transfer(WETH, _AAVE, liquidator, seized)
        self.transfer(pools.DOLLAR, liquidator, _AAVE, debt)
        event = "LiquidationCall(address,address,address,uint256,uint256,address,bool)"
        self.emit(_AAVE, event, (WETH, pools.DOLLAR, borrower), debt, seized, liquidator, False)
        return seized

    def _move_reserves(self, pool: int, amounts: list[int]) -> int:
        """Return the change in liquidity."""
        before = self._liquidity(pool)
        for side, amount in enumerate(amounts):
            self.reserves[pool][side] += amount
        return self._liquidity(pool) - before

    def _liquidity(self, pool: int) -> int:
        """Rounded to 9 digits, because in a real pool a swap leaves it exactly as it was."""
        return int(float(f"{isqrt(self.reserves[pool][BASE] * self.reserves[pool][TOKEN]):.8e}"))

    def _in_token_order(self, pool: int, of_base: int, of_token: int) -> tuple[int, int]:
        """Events list first the token with the lower address."""
        base, token = self._tokens[pool]
        return (of_base, of_token) if base < token else (of_token, of_base)


@cache
def _topic0(event: str) -> bytes:
    return keccak(event.encode())


def _word(value: bytes | int) -> bytes:
    return value.rjust(32, b"\0") if isinstance(value, bytes) else value.to_bytes(32, signed=True)
