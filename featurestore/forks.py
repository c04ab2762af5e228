"""The forks that repriced gas. An account's gas figures do not compare across one."""

from gtx.etl.blockset import BlockSet
from gtx.etl.chains import MAINNET
from gtx.etl.store import Store

from .labels.views import connect

# The first block of each, and the proposal that changed what a transaction uses.
_MAINNET_FORKS = {
    "Tangerine Whistle": 2_463_000,  # EIP-150
    "Istanbul": 9_069_000,  # EIP-1884, EIP-2028
    "Berlin": 12_244_000,  # EIP-2929
    "London": 12_965_000,  # EIP-3529
    "Pectra": 22_431_084,  # EIP-7623
}
# Glamsterdam is known on any chain by the logs that it gives to moves of ether (EIP-7708).
_FIRST_BLOCK_WITH_ETHER_LOGS = (
    f"SELECT min(block_number) FROM stored_logs WHERE address = unhex('{'ff' * 19}fe')"
)
_SEARCHED_BLOCKS = 20  # at each end


def fork_sides(store: Store, blocks: BlockSet) -> dict[str, str]:
    """For each fork of which it can be told, whether the blocks lie `before`, `after` or `across` it."""
    with store.read() as reader:
        if reader.manifest.simulated or not blocks:
            return {}
        starts = dict(_MAINNET_FORKS) if reader.manifest.chain_id == MAINNET else {}
        sides = {fork: _side(blocks.first >= start, blocks.last >= start) for fork, start in starts.items()}
        if with_logs := reader.manifest.covered("logs") & blocks:
            ends = [
                (with_logs.first, with_logs.first + _SEARCHED_BLOCKS),
                (max(0, with_logs.last - _SEARCHED_BLOCKS), with_logs.last),
            ]
            with connect(reader, ["stored_logs"], blocks=with_logs & BlockSet(ends)) as database:
                [(first_after,)] = database.sql(_FIRST_BLOCK_WITH_ETHER_LOGS).fetchall()
                [(first,)] = database.sql("SELECT min(block_number) FROM stored_logs").fetchall()
            sides["Glamsterdam"] = _side(
                first_after is not None and first_after == first, first_after is not None
            )
    return sides


def _side(starts_after: bool, ends_after: bool) -> str:
    return "after" if starts_after else "across" if ends_after else "before"
