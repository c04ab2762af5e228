"""What a fetch is asked for, and what it answers."""

from dataclasses import dataclass

from gtx.etl.blockset import BlockSet
from gtx.etl.sources.periods import Selection
from gtx.etl.store import Store
from gtx.etl.store.coverage import FETCHED


@dataclass(frozen=True, repr=False)
class Request:
    """The options that every source takes. It has no `repr`, since a URL can hold a key."""

    store: Store
    blocks: Selection | None
    rpc: str | None
    chain: str | int | None
    rate: float | None
    dry_run: bool = False
    tag: str = FETCHED  # of histories


@dataclass(frozen=True)
class FetchedBlocks:
    blocks: BlockSet
    already_stored: int
    new_blocks: int
    new_transactions: int
    new_logs: int
    new_bytes: int
    withdrawn: BlockSet  # stored blocks that the chain had replaced
    traced_blocks: int = 0  # those that gained their traces


@dataclass(frozen=True)
class FetchPlan:
    """What a fetch would do. Requests count each call of a batch. Of histories, only their least is known."""

    source: str
    blocks: BlockSet
    to_fetch: int
    unit: str  # "blocks" or "histories"
    estimated_requests: int
    estimated_transactions: int | None = None
    estimated_bytes: int | None = None  # in the store
    estimated_download_bytes: int | None = None  # from the archive, like the time
    estimated_seconds: float | None = None
