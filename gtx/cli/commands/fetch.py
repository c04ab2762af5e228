import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gtx.cli import options
from gtx.cli.arguments import Command
from gtx.cli.interrupts import stopping_on_ctrl_c
from gtx.cli.messages import printable
from gtx.etl.errors import InputError
from gtx.etl.wording import count, spell_bytes, spell_duration, spell_ether

if TYPE_CHECKING:
    from gtx.api.fetching import FetchedBlocks, FetchPlan
    from gtx.api.watching.follow import LabelledUpdate
    from gtx.etl.sources.history_fetch import FetchedHistories

log = logging.getLogger(__name__)


@click.command(
    epilog="Example: gtx fetch --last 1d\n\nExample: gtx fetch --addresses accounts.csv", cls=Command
)
@options.fetching
@click.option(
    "--follow",
    is_flag=True,
    help="Go on fetching new blocks, and report their attacks, until Ctrl-C. "
    "With --addresses, only those that involve them.",
)
@click.option(
    "--score", is_flag=True, help="With --follow: print each new attack and suspect, as JSON lines."
)
@options.file("--model", show_default="the one in use", help="With --score: the model.")
@options.as_json
@click.pass_obj
def fetch(
    store: str | None, /, follow: bool, score: bool, model: Path | None, as_json: bool, **given: Any
) -> None:
    """Fetch accounts' histories, or whole blocks, into the store."""
    from gtx.api import fetching
    from gtx.cli.output.printing import print_json

    if (score and not follow) or (model and not score):
        raise InputError("--score needs --follow, and --model needs both.")
    if follow:
        _follow(store, score, model, as_json, **given)
        return
    with telling_what_is_kept(store, given["addresses"]):
        result = fetching.fetch(**given, store=store)
    print_json(result) if as_json else print(describe_fetch(result))


def _follow(store: str | None, score: bool, model: Path | None, as_json: bool, **given: Any) -> None:
    from gtx.cli.output.printing import print_json

    if given["to"] is not None or given["dry_run"] or given["scheduler"]:
        raise InputError("--follow fetches new blocks here. Leave out --to, --dry-run and --scheduler.")
    if given["archive"] or given["archive_url"] is not None:
        raise InputError("--follow needs a node. Fetch with --archive first, then follow without it.")
    shared = {name: given[name] for name in ("addresses", "blocks", "rpc", "chain", "rate")}
    last, from_, traces = given["last"], given["from_"], given["traces"]
    if score:
        from gtx.api.watching.watch import watch

        if last is not None or from_ is not None or traces:
            raise InputError(
                "--score starts at --blocks, or where it stopped. Leave out --last, --from and --traces."
            )
        for event in watch(**shared, model=model, store=store):
            print_json(event)
    else:
        from gtx.api.watching.follow import follow

        for update in follow(**shared, last=last, from_=from_, traces=traces, store=store):
            (print_json if as_json else _print_update)(update)


def describe_fetch(result: FetchedBlocks | FetchedHistories | FetchPlan) -> str:
    from gtx.api import fetching

    if isinstance(result, fetching.FetchPlan):
        return _describe_plan(result)
    return (
        _describe_blocks(result)
        if isinstance(result, fetching.FetchedBlocks)
        else _describe_histories(result)
    )


@contextmanager
def telling_what_is_kept(store: str | None, addresses: str | None) -> Iterator[None]:
    from gtx.etl.store import Store

    try:
        with stopping_on_ctrl_c():
            yield
    except KeyboardInterrupt:
        manifest = Store(store).manifest()
        if addresses is not None:
            rows = manifest.rows("histories")
            kept = f"{count(rows, 'transaction')} of histories" if rows else "no histories yet"
        else:
            blocks = manifest.covered("logs")
            kept = f"{count(len(blocks), 'block')} ({blocks})" if blocks else "no blocks yet"
        log.info(f"Stopped. The store keeps {kept}. The same command fetches the rest.")
        raise


def _print_update(update: LabelledUpdate) -> None:
    if update.withdrawn:
        print(f"Withdrew {update.withdrawn} and any attacks there: the chain was reorganised.", flush=True)
    if update.added:
        print(f"Added {update.added}, with {count(update.transactions, 'transaction')}.", flush=True)
    for attack in update.attacks:
        revenue = spell_ether(attack.revenue_ether, attack.revenue_usd)
        net = "unknown" if attack.net_profit_ether is None else spell_ether(attack.net_profit_ether)
        lines = [f"  Attack {attack.attack_id} by {attack.bot_id} took {revenue}; net profit {net}."]
        for victim in attack.victims:
            loss = spell_ether(victim.loss_ether, victim.loss_usd)
            lines.append(f"    {victim.address} lost {loss} in {victim.transaction_hash}.")
        print(printable("\n".join(lines)), flush=True)


def _describe_blocks(fetched: FetchedBlocks) -> str:
    traced = f" Traced {count(fetched.traced_blocks, 'block')}." if fetched.traced_blocks else ""
    if not fetched.new_blocks:
        return f"Blocks {fetched.blocks} are already stored.{traced}"
    text = (
        f"Stored {count(fetched.new_blocks, 'block')} with {count(fetched.new_transactions, 'transaction')} "
        f"and {count(fetched.new_logs, 'log')} ({spell_bytes(fetched.new_bytes)})."
    )
    if fetched.already_stored:
        text += f" {count(fetched.already_stored, 'was', 'were')} already there."
    if fetched.withdrawn:
        text += f" The chain had replaced {fetched.withdrawn}."
    return text + traced


def _describe_histories(fetched: FetchedHistories) -> str:
    return (
        f"{count(fetched.addresses, 'history is', 'histories are')} complete over blocks {fetched.blocks}, "
        f"with {count(fetched.new_transactions, 'new transaction')}."
    )


def _describe_plan(plan: FetchPlan) -> str:
    lines = [f"Blocks:       {plan.blocks}", f"Source:       {plan.source}"]
    lines.append(f"To fetch:     {plan.to_fetch:,} {plan.unit}")
    if plan.estimated_transactions is None or plan.estimated_bytes is None:
        lines.append(f"Requests:     at least {plan.estimated_requests:,}")
        lines.append("Size:         not known before the histories are fetched")
    else:
        batches = ", counting each call of a batch" if plan.estimated_download_bytes is None else ""
        lines.append(f"Requests:     about {plan.estimated_requests:,}{batches}")
        lines.append(f"Transactions: about {plan.estimated_transactions:,}")
        lines.append(f"Size:         about {spell_bytes(plan.estimated_bytes)}")
    if plan.estimated_download_bytes is not None and plan.estimated_seconds is not None:
        lines.append(f"Download:     about {spell_bytes(plan.estimated_download_bytes)}")
        lines.append(f"Time:         about {spell_duration(plan.estimated_seconds)}")
    return "\n".join(lines)
