"""Judge subjects by what the store holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from gtx.api.checking.subjects import Subject
from gtx.cascade.registry import model_in_use
from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store
from gtx.etl.store.coverage import Coverage
from gtx.etl.wording import count
from gtx.featurestore.checks import evidence
from gtx.featurestore.checks.evidence import Money, Part, Standing
from gtx.featurestore.labels.views import labellable
from gtx.featurestore.scores import scores_behind

# A bot attacks in most of the blocks that it trades in, so this many with no attack clear an account.
ENOUGH_BLOCKS = 10


@dataclass(frozen=True)
class Answer:
    subject: str
    verdict: str
    reason: str
    blocks_checked: int  # whole blocks that hold one of its transactions
    attacks: int
    legs: list[tuple[Part, Money]]  # the newest few of the attacks that it made
    losses: list[tuple[Part, Money]]  # all that it suffered, newest first
    has_failed: bool  # it is unknown for want of something that went wrong

    @property
    def times_sandwiched(self) -> int:
        return len({part.transaction_hash for part, _ in self.losses})

    def loss(self, column: str) -> float | None:
        """The sum of the losses whose worth is known."""
        known = [value for _, money in self.losses if (value := getattr(money, column)) is not None]
        return sum(known, 0.0) if known or not self.losses else None

    def row(self) -> tuple[object, ...]:
        """In the order of `COLUMNS`. Where nothing was seen, nothing is counted."""
        figures = self.attacks, self.times_sandwiched, self.loss("loss_ether"), self.loss("loss_usd")
        is_seen = self.blocks_checked or self.verdict == "normal"
        return (
            self.subject,
            self.verdict,
            *(figures if is_seen else [None] * 4),
            self.blocks_checked,
            self.reason,
        )


COLUMNS = {
    "subject": str,
    "verdict": str,
    "attacks": int,
    "times_sandwiched": int,
    "loss_ether": float,
    "loss_usd": float,
    "blocks_checked": int,
    "reason": str,
}


class Judge:
    def __init__(self, store: Store, subjects: Sequence[Subject], span: BlockSet) -> None:
        addresses = list({subject.address for subject in subjects if subject.address})
        self.span = span
        self.parts = evidence.parts_in_attacks(store, list({subject.key for subject in subjects}))
        self.money = evidence.money_of(store, [part for parts in self.parts.values() for part in parts])
        for subject in subjects:  # this spares a leg or a victim the search through all hashes
            if subject.transaction_hash and self.parts[subject.key]:
                subject.block_number = self.parts[subject.key][0].block_number
        place_transactions(store, subjects)
        self.active = evidence.trading_blocks(store, addresses)
        unproven = [each for each in addresses if all(part.transaction_hash for part in self.parts[each])]
        self.standings = evidence.standings(store, unproven)
        self.scores = _scores(
            store, [each for each in unproven if each not in self.standings and self.active[each]]
        )
        with store.read() as reader:
            coverage, self.stored = Coverage(reader), labellable(reader.manifest)
            self.covered = {address: coverage.blocks_of(address) for address in addresses}
            histories = coverage.histories
            self.fully_seen = {
                each for each in addresses if each in histories and _is_from_genesis(histories[each].complete)
            }
            self.final_span = span & BlockSet.between(0, reader.manifest.finalized) or span

    def answer(self, subject: Subject) -> Answer:
        legs = [part for part in self.parts[subject.key] if not part.transaction_hash]
        losses = [part for part in self.parts[subject.key] if part.transaction_hash]
        if subject.address:
            checked = sum(each.block_number in self.stored for each in self.active[subject.address])
            verdict, reason = self._of_account(subject.address, legs)
            if losses:
                reason += f" It was last sandwiched in block {losses[0].block_number}."
        else:
            checked = int(subject.block_number is not None and subject.block_number in self.stored)
            verdict, reason = _of_transaction(subject, legs, losses, checked)
        if unvalued := sum(money.loss_ether is None for _, money in self._with_money(losses)):
            reason += f" Its loss leaves out {count(unvalued, 'attack')} whose cost has no known worth."
        notes = (
            list(dict.fromkeys(subject.notes))[:2]
            if verdict == "unknown" or (subject.has_failed and not legs)
            else []
        )
        reason = " ".join([reason, *notes]).strip()
        return Answer(
            subject.text,
            verdict,
            reason,
            checked,
            legs[0].attacks if legs else 0,
            self._with_money(legs),
            self._with_money(losses),
            subject.has_failed and verdict == "unknown",
        )

    def _with_money(self, parts: list[Part]) -> list[tuple[Part, Money]]:
        return [(part, self.money[part.attack_id, part.transaction_hash]) for part in parts]

    def _of_account(self, address: str, legs: list[Part]) -> tuple[str, str]:
        if legs:
            return (
                "proven",
                f"It made {count(legs[0].attacks, 'attack')}, the latest in block {legs[0].block_number}.",
            )
        match self.standings.get(address):
            case Standing("linked", bot_id):
                return "linked", f"It calls the contract of the bot {bot_id}."
            case Standing(verdict):
                return verdict, f"You labelled it {'normal' if verdict == 'normal' else 'an attacker'}."
        probability, is_suspected = self.scores.get(address, (None, False))
        is_enough, seen = self._sight(address, is_scored=probability is not None)
        if is_suspected:
            return "suspected", f"The model gives it a probability of {probability:.2f}. {seen}"
        return "normal" if is_enough else "unknown", seen

    def _sight(self, address: str, is_scored: bool) -> tuple[bool, str]:
        """Whether enough was seen to call an account with no attack normal, and how much that is."""
        covered = self.covered[address]
        if self.span:
            is_all, where = not self.final_span - covered - self.stored, f"blocks {self.span}"
        else:
            is_all, where = address in self.fully_seen, "its history"
        if not is_all:
            where = "what was seen"
        active = [each for each in self.active[address] if not self.span or each.block_number in self.span]
        trades = [each for each in active if each.may_trade]
        unread = [each for each in trades if each.block_number not in self.stored]
        read = len(trades) - len(unread)
        if not active:
            return False, f"It has no transaction in {where}."
        if not trades:
            return is_all or is_scored, f"None of its transactions in {where} can be a trade."
        is_enough = (not unread and (is_all or is_scored)) or (
            read >= ENOUGH_BLOCKS and not any(each.may_attack for each in unread)
        )
        seen = f"Read {read:,} of the {count(len(trades), 'block')} in which it may trade, in {where}"
        return is_enough, f"{seen}: it attacks in none." if read else f"{seen}."


def place_transactions(store: Store, subjects: Sequence[Subject]) -> None:
    """Give each hash that the store holds its block."""
    unplaced = [each for each in subjects if each.transaction_hash and each.block_number is None]
    blocks = evidence.stored_blocks_of(store, [subject.key for subject in unplaced])
    for subject in unplaced:
        subject.block_number = blocks.get(subject.key)


def _of_transaction(subject: Subject, legs: list[Part], losses: list[Part], checked: int) -> tuple[str, str]:
    if legs:
        return "proven", f"It is a leg of an attack by {legs[0].bot_id} in block {legs[0].block_number}."
    if losses:
        return "normal", f"It was sandwiched by {losses[0].bot_id} in block {losses[0].block_number}."
    if checked:
        return "normal", f"It is neither a leg nor a victim in block {subject.block_number}."
    return (
        "unknown",
        "Its block has not been read." if subject.transaction_hash and not subject.has_failed else "",
    )


def _scores(store: Store, addresses: list[str]) -> dict[str, tuple[float | None, bool]]:
    """The probability and whether it is suspected: from the stored scores while they are current."""
    if not addresses or not model_in_use(store.root):
        return {}
    found = {} if scores_behind(store) else evidence.stored_scores_of(store, addresses)
    if unscored := [address for address in addresses if address not in found]:
        from gtx.api.cascade.scoring import probabilities

        if (scores := probabilities(store, unscored)) is not None:
            rows = scores["address", "probability", "is_attacker"].rows()
            found |= {address: (probability, bool(is_attacker)) for address, probability, is_attacker in rows}
    return found


def _is_from_genesis(blocks: BlockSet) -> bool:
    return len(blocks.ranges) == 1 and blocks.first == 0
