"""Write a simulated chain into a store, a batch of blocks at a time."""

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa

from gtx.etl.blockset import BlockSet
from gtx.etl.chains import MAINNET
from gtx.etl.disk import write_atomically
from gtx.etl.errors import InputError, StoreError
from gtx.etl.runtime.progress import progress
from gtx.etl.store import Store, StoreLike
from gtx.etl.store.manifest import BLOCKS
from gtx.simulation import kinds, roles
from gtx.simulation.market import Market, Reserves, opening_reserves
from gtx.simulation.population import Array, Population
from gtx.simulation.scenario import Scenario
from gtx.simulation.schedule import count_within_runs, draw_schedule
from gtx.simulation.tables import base_fees_wei, blocks_table, transactions_table
from gtx.simulation.transactions import draw_details

DEMO_BLOCKS = 1000
_TRANSACTIONS_PER_PART = 250_000


class _State(msgspec.Struct):
    """What a later call needs to continue the chain. It is saved in the store as simulation.json."""

    scenario: Scenario
    last_block: int
    reserves: Reserves
    sent: list[int]  # how many transactions each account has sent
    legs: list[int]  # and how many of those were fronts or backs


def simulate(store: StoreLike, blocks: int = DEMO_BLOCKS, scenario: Scenario | None = None) -> pl.DataFrame:
    """Add `blocks` finalized blocks to a new or simulated store, and return the truth about its senders.

    The same calls give the same chain. A store that is extended keeps its scenario. The columns are
    `address, role, is_attacker, bot_id, style, exchange, transactions, legs`; `legs` counts the fronts
    and backs that an account has sent, and `exchange` is "known" or "hidden".
    """
    store = Store(store)
    with store.edit() as edit:
        edit.claim_chain(MAINNET, simulated=True)
    simulation = _Simulation(store, scenario)
    first, size = simulation.last_block + 1, simulation.scenario.transactions_per_block
    with progress("Simulating", blocks, "blocks") as advance:
        for batch in BlockSet.between(first, first + blocks - 1).chunks(_TRANSACTIONS_PER_PART // size + 1):
            part = store.stage(BLOCKS, "simulation", batch, simulation.run(len(batch)))
            with store.edit() as edit:
                edit.add_blocks(part)
                edit.finalize(batch.last)
            advance(len(batch))
    simulation.save()
    return simulation.truth()


class _Simulation:
    def __init__(self, store: Store, scenario: Scenario | None) -> None:
        self.path = store.root / "simulation.json"
        state = msgspec.json.decode(self.path.read_bytes(), type=_State) if self.path.exists() else None
        self.scenario = state.scenario if state else scenario or Scenario()
        if scenario not in (None, self.scenario):
            raise StoreError(f"{store.root} was simulated with {self.scenario}. Use that, or a new folder.")
        if self.scenario.accounts < 4 or min(self.scenario.bots, self.scenario.transactions_per_block) < 1:
            raise InputError("A scenario needs at least 4 accounts, one bot and one transaction a block.")
        self.population = Population(self.scenario)
        self.last_block = state.last_block if state else 0
        self.reserves = state.reserves if state else opening_reserves(self.population)
        nothing = [0] * self.population.accounts
        self.sent = np.array(state.sent if state else nothing)
        self.legs = np.array(state.legs if state else nothing)

    def save(self) -> None:
        state = _State(self.scenario, self.last_block, self.reserves, self.sent.tolist(), self.legs.tolist())
        write_atomically(self.path, msgspec.json.encode(state))

    def run(self, count: int) -> dict[str, pa.Table]:
        scenario, population = self.scenario, self.population
        blocks = range(self.last_block + 1, self.last_block + 1 + count)
        rng = np.random.default_rng([scenario.seed, blocks.start])
        schedule = draw_schedule(scenario, population, rng, blocks)
        details = draw_details(population, schedule, rng)
        base_fee = base_fees_wei(blocks, rng)
        builders = population.addresses[population.builders.draw(rng, count)]
        nonces, fees = self._take_nonces(schedule.sender), base_fee[schedule.block - blocks.start]
        tables = {
            "blocks": blocks_table(scenario.seed, blocks, base_fee, builders, schedule, details),
            "transactions": transactions_table(population, schedule, details, rng, nonces, fees),
        }
        if scenario.logs:
            tables["logs"] = Market(population, self.reserves).logs(schedule, details)
        np.add.at(self.legs, schedule.sender[schedule.is_a(kinds.FRONT, kinds.BACK)], 1)
        self.last_block += count
        return tables

    def _take_nonces(self, sender: Array) -> Array:
        by_sender = np.argsort(sender * len(sender) + np.arange(len(sender)))  # a quicker stable sort
        nonces: Array = self.sent[sender]
        nonces[by_sender] += count_within_runs(sender[by_sender])
        np.add.at(self.sent, sender, 1)
        return nonces

    def truth(self) -> pl.DataFrame:
        population = self.population
        role_of = np.repeat(np.arange(len(roles.ALL)), [len(population.members[role]) for role in roles.ALL])
        bots = pl.DataFrame(
            {
                "bot": np.arange(len(population.styles)),
                "bot_id": _as_text(population.addresses[population.bot_contracts]),
                "style": [style.name for style in population.styles],
                "exchange": np.where(population.bot_is_hidden, "hidden", "known"),
            }
        )
        accounts = pl.DataFrame(
            {
                "address": _as_text(population.addresses[: population.accounts]),
                "role": pl.Series([role.name for role in roles.ALL]).gather(role_of),
                "is_attacker": self.legs > 0,
                "bot": population.bot_of,
                "transactions": self.sent,
                "legs": self.legs,
            }
        )
        return (
            accounts.filter(pl.col("transactions") > 0)
            .join(bots, on="bot", how="left", maintain_order="left")
            .select("address", "role", "is_attacker", "bot_id", "style", "exchange", "transactions", "legs")
        )


def _as_text(addresses: Array) -> pl.Series:
    return "0x" + pl.Series(addresses.tolist(), dtype=pl.Binary).bin.encode("hex")
