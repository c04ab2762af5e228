import shlex
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from gtx.cli import options
from gtx.cli.arguments import Command
from gtx.etl.errors import name_some
from gtx.etl.wording import count, spell_bytes

if TYPE_CHECKING:
    from gtx.api.status import Status

_SHOWN_APART = ("blocks", "transactions", "logs", "histories", "coverage")


@click.command(epilog="Example: gtx status", cls=Command)
@options.as_json
@click.pass_obj
def status(store: str | None, as_json: bool) -> None:
    """Say what the store holds, and what to run next."""
    from gtx.api import status as api
    from gtx.cli.output.printing import print_json

    found = api.status(store=store)
    if as_json:
        print_json(found)
        return
    for name, text in _facts(found):
        print(f"{name:<10} {text}")
    print_next_steps(found.next_steps, store)


def print_next_steps(steps: Iterable[str], store: str | None) -> None:
    """Commands that can be pasted as they are, so they name a store that is not the default."""
    command = "gtx " if store is None else f"gtx --store {shlex.quote(store)} "
    print("\nNext:", *(command + step.removeprefix("gtx ") for step in steps), sep="\n  ")


def _facts(found: Status) -> Iterator[tuple[str, str]]:
    chain = "a simulated chain" if found.simulated else found.chain
    yield "Store", f"{found.store} ({chain or 'empty'})"
    if missing := found.missing_files:
        yield "Missing", f"{count(len(missing), 'file')}, still counted below: {name_some(missing, 2)}"
    if blocks := found.blocks:
        yield "Blocks", f"{len(blocks):,}: {blocks}"
        yield "", f"{count(found.transactions, 'transaction')} and {count(found.logs, 'log')}"
        if blocks.last > found.finalized:
            yield "", f"not final after block {found.finalized}"
    if found.looked_up_blocks:
        yield "Looked up", f"{count(found.looked_up_blocks, 'block')}, in the views but in no snapshot"
    if others := [
        f"{rows:,} {table}" for table, rows in found.rows.items() if rows and table not in _SHOWN_APART
    ]:
        yield "Other rows", ", ".join(others)
    if (histories := found.histories).whole or histories.cut_off:
        cut_off = f" and {histories.cut_off:,} cut off" if histories.cut_off else ""
        yield (
            "Histories",
            f"{histories.whole:,} complete{cut_off}, with {count(histories.transactions, 'transaction')}",
        )
    labels = {
        f"from {count(found.labelled_blocks, 'block')}": found.labelled_blocks,
        f"{count(found.unlabelled_blocks, 'block')} not labelled yet": found.unlabelled_blocks,
        f"{found.user_labels:,} of your own": found.user_labels,
    }
    if any(labels.values()):
        yield "Labels", ", ".join(text for text, number in labels.items() if number)
    if found.snapshots:
        yield "Snapshots", f"{len(found.snapshots):,}; the newest is {found.snapshots[0]}"
    if found.model:
        yield "Model", f"{found.model_name}, in {found.model.relative_to(found.store)}"
    if found.scores:
        yield "Scores", str(found.scores.relative_to(found.store))
    for result, changes in found.behind.items():
        yield "Behind", f"The {result}: {' '.join(changes)}"
    if used := {what: size for what, size in found.bytes_on_disk.items() if size}:
        yield "Disk", ", ".join(f"{spell_bytes(size)} of {what}" for what, size in used.items())
