"""Fetch what a check needs and the store lacks: names, histories, and the blocks likeliest to settle it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gtx.api.checking.subjects import Subject
from gtx.api.lookups import Lookups
from gtx.api.sources import Sources, has_etherscan, has_node
from gtx.cascade.registry import model_in_use
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import GtxError
from gtx.etl.store import Store
from gtx.etl.store.coverage import Coverage
from gtx.etl.wording import count
from gtx.featurestore.checks import evidence
from gtx.featurestore.labels.labelling import label_blocks
from gtx.featurestore.labels.views import labellable

_RANKED_BY_MODEL = 4  # times as many blocks as may be fetched


def resolve_names(chain: Lookups, subjects: Sequence[Subject]) -> None:
    for subject in subjects:
        if subject.is_name:
            with _failing([subject]):
                subject.address = chain.resolve(subject.text)


def find_transactions(store: Store, chain: Lookups, subjects: Sequence[Subject]) -> None:
    """Fetch each one's block."""
    if unplaced := [subject for subject in subjects if subject.block_number is None]:
        with _failing(unplaced):
            answers = chain.blocks_of([subject.key for subject in unplaced])
            for subject in unplaced:
                if isinstance(answer := answers[subject.key], int):
                    subject.block_number = answer
                else:
                    subject.fail(answer)
    _fetch(store, chain, [(each, [each.block_number]) for each in subjects if each.block_number is not None])


def fetch_histories(store: Store, sources: Sources, accounts: Sequence[Subject]) -> None:
    """Few nodes can list an address's transactions, so Etherscan wins, and a node may refuse."""
    from_etherscan = has_etherscan(sources.etherscan_url)
    if not accounts or not (from_etherscan or has_node(sources.rpc)):
        return
    from gtx.api.fetching.histories import look_up_histories

    addresses = list(dict.fromkeys(account.key for account in accounts))
    rpc = None if from_etherscan else sources.rpc
    with _failing(accounts):
        reasons = look_up_histories(store, addresses, rpc, sources.etherscan_url, rate=sources.rate)
        for account in accounts:
            if account.key in reasons:
                (account.fail if from_etherscan else account.notes.append)(reasons[account.key])


def search_blocks(
    store: Store, chain: Lookups, accounts: Sequence[Subject], most: int, span: BlockSet
) -> Sequence[Subject]:
    """Fetch up to `most` of each account's blocks, likeliest first, and return the accounts still unproven.

    Stored blocks count towards `most`, so that a rerun ends where the first run would have.
    """
    ranked = _likeliest_blocks(store, [account.key for account in accounts], most, span)
    done = 0
    while accounts and done < most:
        # One block often settles it. The rounds then double, since each pays for labelling once.
        wanted = [(account, ranked[account.key][done : 2 * done + 1]) for account in accounts]
        done = 2 * done + 1
        if _fetch(store, chain, wanted):
            accounts = unproven(store, accounts)
    return accounts


def fetch_span(
    store: Store, chain: Lookups, subjects: Sequence[Subject], span: BlockSet, most: int | None
) -> None:
    """Read the span's blocks, or the newest `most`, for the subjects whose histories do not cover it."""
    with store.read() as reader:
        coverage, final = Coverage(reader), span & BlockSet.between(0, reader.manifest.finalized)
        lacking = [each for each in subjects if not final or final - coverage.blocks_of(each.key)]
    if most is not None and len(span) > most:
        span -= next(span.chunks(len(span) - most))
    if lacking and span:
        with _failing(lacking):
            if reasons := chain.fetch(span):
                raise GtxError(
                    f"{count(len(reasons), 'block')} could not be fetched. {reasons[min(reasons)]}"
                )
        label_blocks(store)


def unproven(store: Store, accounts: Sequence[Subject]) -> list[Subject]:
    proven = evidence.attackers_among(store, [account.key for account in accounts])
    return [account for account in accounts if account.key not in proven]


def _fetch(store: Store, chain: Lookups, wanted: Sequence[tuple[Subject, list[int]]]) -> bool:
    """Fetch and label the subjects' blocks, each once, and say whether any was new."""
    missing = BlockSet.of(block for _, blocks in wanted for block in blocks) - labellable(store.manifest())
    if not missing:
        return False
    with _failing([subject for subject, blocks in wanted if any(block in missing for block in blocks)]):
        reasons = chain.fetch(missing)
        for subject, blocks in wanted:
            if failed := [block for block in blocks if block in reasons]:
                subject.fail(reasons[failed[0]])
    return bool(label_blocks(store))


def _likeliest_blocks(store: Store, addresses: list[str], most: int, span: BlockSet) -> dict[str, list[int]]:
    """First those with two transactions that could be legs, then those where it trades near the top."""
    active = evidence.trading_blocks(store, addresses)
    ranked = {
        address: sorted(
            (each for each in active[address] if each.may_trade and (not span or each.block_number in span)),
            key=lambda each: (not each.may_attack, each.first_index, -each.block_number),
        )[: most * _RANKED_BY_MODEL]
        for address in addresses
    }
    stored = labellable(store.manifest())
    moments = [
        (address, each.block_number)
        for address, blocks in ranked.items()
        if any(each.block_number not in stored for each in blocks)
        for each in blocks
    ]
    suspected = _suspected_at(store, moments)
    for address, blocks in ranked.items():
        blocks.sort(key=lambda each: (not each.may_attack, (address, each.block_number) not in suspected))
    return {address: [each.block_number for each in blocks[:most]] for address, blocks in ranked.items()}


def _suspected_at(store: Store, moments: list[tuple[str, int]]) -> set[tuple[str, int]]:
    """Those of the pairs of account and block at which the store's model, if it has one, saw an attacker."""
    if not moments or not (path := model_in_use(store.root)):
        return set()
    from gtx.api.cascade.past_scores import suspected_at
    from gtx.cascade.model import load_model

    return set(suspected_at(store, load_model(path), moments))


@contextmanager
def _failing(subjects: Sequence[Subject]) -> Iterator[None]:
    """A source's error is these subjects' alone. They are still judged by what is stored."""
    try:
        yield
    except GtxError as error:
        for subject in subjects:
            subject.fail(" ".join(str(error).split()))
