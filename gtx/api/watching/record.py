"""The record of what a watch has reported."""

import msgspec

from gtx.api.watching.events import Attack, Event, Sandwich, Suspect, Withdrawn
from gtx.etl.blockset import BlockSet
from gtx.etl.disk import write_atomically
from gtx.etl.errors import StoreError
from gtx.etl.store import Store

WATCH_FILE = "watch.json"


class WatchLog(msgspec.Struct):
    start: int  # earlier blocks are never reported
    judged_ranges: tuple[tuple[int, int], ...]
    hashes: dict[int, str | None]  # of judged blocks that are not final yet
    sandwiches: list[Attack | Sandwich] = []  # reported, in such blocks
    suspects: dict[str, Suspect] = {}  # reported, each once
    grounds: dict[str, int] = {}  # the block that each suspicion now rests on

    @classmethod
    def load(cls, store: Store) -> WatchLog | None:
        try:
            return msgspec.json.decode((store.root / WATCH_FILE).read_bytes(), type=cls)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            raise StoreError(
                f"{store.root / WATCH_FILE} is damaged ({error}). "
                "Delete it to watch from the newest block on."
            ) from None

    def save(self, store: Store) -> None:
        write_atomically(store.root / WATCH_FILE, msgspec.json.encode(self))

    @property
    def judged(self) -> BlockSet:
        return BlockSet(self.judged_ranges)

    @property
    def newest_block(self) -> int | None:
        """The last block that needs no report, if there is one."""
        return self.judged.last if self.judged else self.start - 1 if self.start else None

    def replaced(self, stored_hashes: dict[int, str | None]) -> BlockSet:
        return BlockSet.of(block for block, seen in self.hashes.items() if stored_hashes.get(block) != seen)

    def record(
        self,
        judged: BlockSet,
        replaced: BlockSet,
        found: list[Attack | Sandwich | Suspect],
        hashes: dict[int, str | None],
    ) -> list[Event]:
        """Take in what was found in the `judged` blocks, and return what is news."""
        standing = [each for each in self.sandwiches if each.block_number not in replaced or each in found]
        events: list[Event] = [Withdrawn(each) for each in self.sandwiches if each not in standing]
        self.sandwiches = standing

        self.grounds = {address: block for address, block in self.grounds.items() if block not in replaced}
        for each in sorted(found, key=lambda each: each.block_number):
            if isinstance(each, Suspect):
                self.grounds.setdefault(each.address, each.block_number)
                if self.suspects.setdefault(each.address, each) is each:
                    events.append(each)
            elif each not in standing:
                self.sandwiches.append(each)
                events.append(each)
        cleared = [address for address in self.suspects if address not in self.grounds]
        events[:0] = [Withdrawn(self.suspects.pop(address)) for address in cleared]

        self.hashes = {block: seen for block, seen in self.hashes.items() if block not in replaced} | hashes
        self.judged_ranges = ((self.judged - replaced) | judged).ranges
        return events

    def forget_final(self, finalized: int) -> None:
        self.hashes = {block: seen for block, seen in self.hashes.items() if block > finalized}
        self.sandwiches = [each for each in self.sandwiches if each.block_number > finalized]
