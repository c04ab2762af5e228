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
from gtx.etl.sources.trace_store import Traces, add_traces
from gtx.etl.store import Store, StoreLike
from gtx.etl.store.manifest import BLOCKS
from gtx.simulation import kinds, roles, shapes
from gtx.simulation.choice import Array, Choice
from gtx.simulation.market import Market
from gtx.simulation.pools import Reserves
from gtx.simulation.population import BUILDERS, Population
from gtx.simulation.scenario import Scenario
from gtx.simulation.schedule import Schedule, count_within_runs, draw_schedule
from gtx.simulation.tables import base_fees_wei, blocks_table, bot_traces, tokens_table, transactions_table
from gtx.simulation.transactions import draw_details, place_bids

DEMO_BLOCKS = 1000
_STATE_FILE = "simulation.json"
_TRANSACTIONS_PER_PART = 250_000


class _Attack(msgspec.Struct):
    block_number: int
    leg_indexes: list[int]
    victim_indexes: list[int]
    contract: str
    shape: str
    revenue_ether: float


class _State(msgspec.Struct):
    """What a later call needs to continue the chain. It is saved in the store as simulation.json."""

    scenario: Scenario
    last_block: int
    reserves: Reserves
    sent: list[int]  # how many transactions each account has sent
    legs: list[int]  # and how many of those were fronts or backs
    attacks: list[_Attack]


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
            tables, traces = simulation.run(len(batch))
            part = store.stage(BLOCKS, "simulation", batch, tables)
            with store.edit() as edit:
                edit.add_blocks(part)
                edit.finalize(batch.last)
                if batch.first == 1 and "logs" in tables:
                    edit.add(
                        store.stage("tokens", "", BlockSet(), {"tokens": tokens_table(simulation.population)})
                    )
            add_traces(store, traces, store.manifest())
            advance(len(batch))
    simulation.save()
    return simulation.truth()


def staged_attacks(store: StoreLike) -> pl.DataFrame:
    """The attacks in a simulated store that has logs, as they were staged.

    The columns are `block_number, leg_indexes, victim_indexes, contract, shape, revenue_ether`.
    """
    if not (state := _load(Store(store))):
        raise StoreError(f"{Store(store).root} holds no simulated chain. Call `simulate` first.")
    return pl.DataFrame(msgspec.to_builtins(state.attacks), schema=_Attack.__struct_fields__)


def _load(store: Store) -> _State | None:
    try:
        return msgspec.json.decode((store.root / _STATE_FILE).read_bytes(), type=_State)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        raise StoreError(
            f"{store.root} was simulated by an earlier gtx, or its {_STATE_FILE} is damaged. "
            "It can be read but not extended: simulate into a new folder."
        ) from None


class _Simulation:
    def __init__(self, store: Store, scenario: Scenario | None) -> None:
        self.path, state = store.root / _STATE_FILE, _load(store)
        self.scenario = state.scenario if state else scenario or Scenario()
        if scenario not in (None, self.scenario):
            raise StoreError(f"{store.root} was simulated with {self.scenario}. Use that, or a new folder.")
        if self.scenario.accounts < 4 or min(self.scenario.bots, self.scenario.transactions_per_block) < 1:
            raise InputError("A scenario needs at least 4 accounts, one bot and one transaction a block.")
        self.population = Population(self.scenario)
        self.last_block = state.last_block if state else 0
        self.reserves = state.reserves if state else self.population.pools.opening_reserves()
        self.attacks = state.attacks if state else []
        nothing = [0] * self.population.accounts
        self.sent = np.array(state.sent if state else nothing)
        self.legs = np.array(state.legs if state else nothing)

    def save(self) -> None:
        sent, legs = self.sent.tolist(), self.legs.tolist()
        state = _State(self.scenario, self.last_block, self.reserves, sent, legs, self.attacks)
        write_atomically(self.path, msgspec.json.encode(state))

    def run(self, count: int) -> tuple[dict[str, pa.Table], Traces]:
        scenario, population = self.scenario, self.population
        blocks = range(self.last_block + 1, self.last_block + 1 + count)
        rng = np.random.default_rng([scenario.seed, blocks.start])
        schedule = draw_schedule(scenario, population, rng, blocks)
        details = draw_details(population, schedule, rng)
        base_fee = base_fees_wei(blocks, rng)
        builder = Choice.by_rank(np.arange(len(BUILDERS))).draw(rng, count)
        nonces, fees = self._take_nonces(schedule.sender), base_fee[schedule.block - blocks.start]
        tables = {"blocks": blocks_table(population, blocks, base_fee, builder, schedule, details)}
        traces: Traces = {}
        if scenario.logs:
            tables["logs"], revenue_wei = Market(population, self.reserves).run(schedule, details)
            payments_wei = place_bids(population, schedule, details, revenue_wei, fees)
            traces = bot_traces(
                population, schedule, details, payments_wei, builder[schedule.block - blocks.start]
            )
            self._record_attacks(schedule, details.recipient, revenue_wei)
        tables["transactions"] = transactions_table(population, schedule, details, rng, nonces, fees)
        np.add.at(self.legs, schedule.sender[schedule.is_a(*kinds.LEGS)], 1)
        self.last_block += count
        return tables, traces

    def _record_attacks(self, schedule: Schedule, recipient: Array, revenue_wei: Array) -> None:
        position, is_leg = count_within_runs(schedule.block), schedule.is_a(*kinds.LEGS)
        staged: dict[int, _Attack] = {}
        for row in np.flatnonzero(schedule.attack >= 0):
            if (number := schedule.attack[row]) not in staged:
                contract = "0x" + bytes(self.population.addresses[recipient[row]]).hex()
                shape = shapes.ALL[schedule.shape[row]].name
                staged[number] = _Attack(int(schedule.block[row]), [], [], contract, shape, 0)
            attack = staged[number]
            (attack.leg_indexes if is_leg[row] else attack.victim_indexes).append(int(position[row]))
            attack.revenue_ether += float(revenue_wei[row]) / 1e18
        self.attacks += staged.values()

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
                "bot_id": _as_text(population.addresses[population.bot_contracts[: len(population.styles)]]),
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
