from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gtx.cli.interrupts import stopping_on_ctrl_c
from gtx.cli.options import (
    AddressesOption,
    ArchiveOption,
    ArchiveUrlOption,
    EtherscanUrlOption,
    JsonOption,
    RateOption,
    RpcOption,
    SchedulerOption,
    new_app,
)
from gtx.etl.errors import InputError
from gtx.etl.wording import count, spell_bytes, spell_duration

if TYPE_CHECKING:
    from gtx.api.fetching import FetchedBlocks, FetchPlan
    from gtx.etl.sources.history_fetch import FetchedHistories
    from gtx.etl.sources.node.follow import Update

log = logging.getLogger(__name__)

app = new_app()


@app.command(epilog="Example: gtx fetch --last 1d\n\nExample: gtx fetch --addresses accounts.csv")
def fetch(
    context: typer.Context,
    addresses: AddressesOption = None,
    blocks: Annotated[
        str | None,
        typer.Option("--blocks", "-b", metavar="RANGES", help="As in cryo: 17M:17.1M, 17M:+100, -7200:"),
    ] = None,
    last: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="The newest blocks, by time: 30m, 12h, 1d.")
    ] = None,
    from_: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Blocks from this time on, in UTC: 2023-07-13."),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="With --from: blocks before this time, which is excluded."),
    ] = None,
    traces: Annotated[
        bool, typer.Option("--traces", help="Also store the ether that moved inside transactions.")
    ] = False,
    archive: ArchiveOption = False,
    archive_url: ArchiveUrlOption = None,
    rpc: RpcOption = None,
    etherscan_url: EtherscanUrlOption = None,
    chain: Annotated[
        str | None, typer.Option(metavar="NAME_OR_ID", help="Default: the store's, the node's, or ethereum.")
    ] = None,
    rate: RateOption = None,
    follow: Annotated[bool, typer.Option("--follow", help="Go on fetching new blocks until Ctrl-C.")] = False,
    score: Annotated[
        bool,
        typer.Option("--score", help="With --follow: print each new sandwich and suspect, as JSON lines."),
    ] = False,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --score: the model. Default: the store's newest."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan, and store nothing.")] = False,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fetch accounts' histories, or whole blocks, into the store."""
    from gtx.api import fetching
    from gtx.cli.output import print_json

    if (score and not follow) or (model and not score):
        raise InputError("--score needs --follow, and --model needs both.")
    if follow:
        if addresses is not None or to is not None or dry_run or scheduler:
            raise InputError(
                "--follow fetches whole blocks here. Leave out --addresses, --to, --dry-run and --scheduler."
            )
        if archive or archive_url is not None:
            raise InputError("--follow needs a node. Fetch with --archive first, then follow without it.")
        if score and (last is not None or from_ is not None or traces):
            raise InputError(
                "--score starts at --blocks, or where it stopped. Leave out --last, --from and --traces."
            )
        if score:
            from gtx.api.watching import watch

            for event in watch(
                blocks=blocks, rpc=rpc, chain=chain, rate=rate, model=model, store=context.obj
            ):
                print_json(event)
        else:
            updates = fetching.follow(
                blocks=blocks,
                last=last,
                from_=from_,
                traces=traces,
                rpc=rpc,
                chain=chain,
                rate=rate,
                store=context.obj,
            )
            _follow(updates, as_json)
        return
    with nullcontext() if dry_run else _telling_what_is_kept(context.obj, of_histories=addresses is not None):
        result = fetching.fetch(
            addresses=addresses,
            blocks=blocks,
            last=last,
            from_=from_,
            to=to,
            traces=traces,
            archive=archive,
            archive_url=archive_url,
            rpc=rpc,
            etherscan_url=etherscan_url,
            chain=chain,
            rate=rate,
            dry_run=dry_run,
            scheduler=scheduler,
            store=context.obj,
        )
    if as_json:
        print_json(result)
    elif isinstance(result, fetching.FetchPlan):
        print(_describe_plan(result))
    elif isinstance(result, fetching.FetchedBlocks):
        print(_describe_blocks(result))
    else:
        print(_describe_histories(result))


@contextmanager
def _telling_what_is_kept(store: Path | None, of_histories: bool) -> Iterator[None]:
    from gtx.etl.store import Store

    try:
        with stopping_on_ctrl_c():
            yield
    except KeyboardInterrupt:
        manifest = Store(store).manifest()
        if of_histories:
            rows = manifest.rows("histories")
            kept = f"{count(rows, 'transaction')} of histories" if rows else "no histories yet"
        else:
            blocks = manifest.covered("logs")
            kept = f"{count(len(blocks), 'block')} ({blocks})" if blocks else "no blocks yet"
        log.info(f"Stopped. The store keeps {kept}. The same command fetches the rest.")
        raise


def _follow(updates: Iterator[Update], as_json: bool) -> None:
    from gtx.cli.output import print_json

    for update in updates:
        if as_json:
            print_json(update)
            continue
        if update.withdrawn:
            print(f"Withdrew {update.withdrawn}: the chain was reorganised.", flush=True)
        if update.added:
            print(f"Added {update.added}, with {count(update.transactions, 'transaction')}.", flush=True)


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
        f"{count(fetched.addresses, 'history is', 'histories are')} whole over blocks {fetched.blocks}, "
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
