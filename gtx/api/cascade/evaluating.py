"""`gtx cascade evaluate`."""

from statistics import mean

import polars as pl

from gtx.api.cascade.labelled import Labelled, TableLike, check_seed, load_labelled
from gtx.api.cascade.provenance import describe_snapshot
from gtx.api.saving import unless_read_only
from gtx.cascade.accounts import Accounts
from gtx.cascade.evaluation.results import Evaluation
from gtx.cascade.registry import evaluation_path, save_evaluation
from gtx.etl.errors import InputError
from gtx.etl.store import Store, StoreLike
from gtx.etl.wording import count
from gtx.featurestore.lineage import Lineage, labels_digest, record_lineage
from gtx.featurestore.snapshots.records import Snapshot, find_snapshot, list_snapshots

PROTOCOLS = ("grouped", "paper", "time")
MOST_REPEATS = 1000


def evaluate(
    *,
    labels: TableLike | None = None,
    snapshot: str | None = None,
    features: TableLike | None = None,
    protocol: str = "grouped",
    earlier: str | None = None,
    repeats: int = 10,
    seed: int = 0,
    store: StoreLike = None,
) -> Evaluation:
    """Train and test each model `repeats` times. The store keeps the result for the report, and no model."""
    check_seed(seed)
    if protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol {protocol!r}. Choose one of: {', '.join(PROTOCOLS)}.")
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"--repeats takes a number from 1 to {MOST_REPEATS:,}, not {repeats}.")
    if protocol == "time" and features is not None:
        raise InputError("--protocol time compares two snapshots. Leave out --features.")
    if protocol != "time" and earlier is not None:
        raise InputError("--earlier names the snapshot to train on under --protocol time. Add that option.")
    store = Store(store)
    digest = labels_digest(store.manifest()) if labels is None else None
    labelled = load_labelled(store, labels, snapshot, features)
    if protocol == "time":
        later = find_snapshot(store, snapshot)
        first = find_snapshot(store, earlier) if earlier else _find_earlier(store, later)
        rows, notes = _over_time(store, labels, first, later, labelled, repeats, seed)
    else:
        rows, notes = (_as_in_paper if protocol == "paper" else _grouped)(labelled.accounts(), repeats, seed)
    name = labelled.provenance.snapshot if labelled.provenance else None
    source = f"the snapshot {name}" if name else "your table"
    notes.insert(0, f"On the {count(len(labelled.features), 'feature')} of {source}.")
    evaluation = Evaluation(protocol, labelled.are_derived, labelled.simulated, notes, rows)
    with unless_read_only(store, "this evaluation for the report"):
        save_evaluation(store.root, evaluation)
        record_lineage(evaluation_path(store.root), Lineage(None, digest, name))
    return evaluation


def _grouped(accounts: Accounts, repeats: int, seed: int) -> tuple[pl.DataFrame, list[str]]:
    from gtx.cascade.evaluation.protocols import compare_models, rotate, tabulate

    rows = tabulate(lambda repeat: compare_models(*rotate(accounts, repeat, seed), seed + repeat), repeats)
    return rows, [f"Each repeat holds out a fifth of {_describe(accounts)}."]


def _as_in_paper(accounts: Accounts, repeats: int, seed: int) -> tuple[pl.DataFrame, list[str]]:
    from gtx.cascade.evaluation.paper import follow_paper, split_twice
    from gtx.cascade.evaluation.protocols import tabulate
    from gtx.cascade.training.sampling import draw_plain_sample

    drawn = accounts[draw_plain_sample(accounts, seed)]
    splits = [split_twice(drawn, seed + repeat) for repeat in range(repeats)]
    seen = [trains_first[fifths == 0] for trains_first, fifths in splits]
    notes = [
        f"The paper's recipe on {_describe(drawn)}, split 70/30 for one stage and 60/20/20 for the other.",
        f"The first stage had trained on {mean(int(each.sum()) for each in seen):,.0f} of the cascade's "
        f"{mean(map(len, seen)):,.0f} test accounts, on average, so the cascade's figures are not held out.",
    ]
    if len(drawn) < len(accounts):
        notes.append(
            f"Those are a random draw from {len(accounts):,}, so precision is not that of the whole."
        )
    return tabulate(lambda repeat: follow_paper(drawn, seed + repeat), repeats), notes


def _over_time(
    store: Store,
    labels: TableLike | None,
    earlier: Snapshot,
    later: Snapshot,
    labelled_later: Labelled,
    repeats: int,
    seed: int,
) -> tuple[pl.DataFrame, list[str]]:
    if earlier.as_of_block >= later.as_of_block:
        raise InputError(f"{earlier.name} does not end before {later.name}. Choose another with --earlier.")
    describe_snapshot(store, earlier).require_fit(describe_snapshot(store, later))
    labelled = load_labelled(store, labels, earlier.name, None)
    trained = labelled.accounts()
    new = _new_accounts(store, labels, labelled, labelled_later, earlier, later)
    tested = Accounts.from_table(new, labelled.features)
    if tested.labels.all() or not tested.labels.any():
        raise InputError(
            f"{later.name} needs both attackers of new bots and new normal accounts, and has "
            f"{_describe(tested)} that {earlier.name} lacks. Fetch later blocks, and build their snapshot."
        )

    from gtx.cascade.evaluation.protocols import compare_models, tabulate

    return tabulate(lambda repeat: compare_models(trained, tested, seed + repeat), repeats), [
        f"Trained on {_describe(trained)} in {earlier.name}.",
        f"Tested on {_describe(tested)} that are new in {later.name}. Repeats differ only in their seed.",
    ]


def _new_accounts(
    store: Store,
    labels: TableLike | None,
    before: Labelled,
    after: Labelled,
    earlier: Snapshot,
    later: Snapshot,
) -> pl.DataFrame:
    """The later accounts that were not active earlier, and whose bot was not."""
    if labels is None:
        from gtx.featurestore.labels.accounts import labels_as_of

        bots = labels_as_of(store, earlier.blocks | later.blocks)  # a bot's id can differ between the two
    else:
        bots = pl.concat([before.table, after.table]).unique("address")
    seen = earlier.read(pl.col("tx_count") > 0)["address"].implode()
    known_bots = bots.filter(pl.col("address").is_in(seen))["bot_id"].drop_nulls().implode()
    of_known_bots = bots.filter(pl.col("bot_id").is_in(known_bots))["address"].implode()
    return after.table.filter(~pl.col("address").is_in(seen), ~pl.col("address").is_in(of_known_bots))


def _find_earlier(store: Store, later: Snapshot) -> Snapshot:
    fitting = [
        each
        for each in list_snapshots(store)
        if each.as_of_block < later.as_of_block
        and not each.definition.missing_from(later.definition)
        and describe_snapshot(store, each).accepts_span(later.span)
    ]
    if not fitting:
        half, build = later.span // 2, f"gtx features build {later.definition.as_options()}"
        raise InputError(
            f"--protocol time needs a snapshot that ends before {later.name}, with its features and at least "
            f"half its span. To split its blocks in two, run "
            f"`{build} --as-of {later.as_of_block - half} --lookback {half}blocks` and then "
            f"`{build} --as-of {later.as_of_block} --lookback {half}blocks`."
        )
    return max(fitting, key=lambda each: each.as_of_block)


def _describe(accounts: Accounts) -> str:
    attackers = count(int(accounts.labels.sum()), "attacker")
    return f"{count(len(accounts), 'account')} ({attackers} from {count(accounts.count_bots(), 'bot')})"
