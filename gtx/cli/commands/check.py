import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gtx.cli import options
from gtx.cli.arguments import Command
from gtx.cli.messages import printable
from gtx.cli.options import Format
from gtx.etl.errors import GtxError
from gtx.etl.wording import count, spell_ether

if TYPE_CHECKING:
    from gtx.api.checking.verdicts import Answer
    from gtx.featurestore.checks.evidence import Money, Part

log = logging.getLogger(__name__)

_MOST_TOLD = 5
_HEADLINES = {
    "proven": "a sandwich attacker, proven from balances",
    "labelled": "labelled an attacker",
    "linked": "linked to a sandwich bot",
    "suspected": "suspected by the model, but not proven",
    "unknown": "unknown",
    "normal": "no sandwich attacker",
}


@click.command(
    epilog="Example: gtx check 0xHASH\n\nExample: gtx check addresses.csv --output verdicts.csv", cls=Command
)
@click.argument(
    "subjects",
    type=options.TEXT_OR_PATH,
    nargs=-1,
    required=True,
    metavar="SUBJECT...",
    help="Addresses, ENS names, transaction hashes, or files of them.",
)
@click.option(
    "--max-blocks",
    type=int,
    metavar="N",
    show_default="25, or all of a span",
    help="The most blocks to read for an address.",
)
@options.span
@options.history_sources
@options.archive_url
@options.rows_output
@click.pass_obj
def check(
    store: str | None,
    /,
    subjects: tuple[str, ...],
    max_blocks: int | None,
    format: Format | None,
    output: Path | None,
    **given: Any,
) -> None:
    """Say whether an address is a sandwich bot, and whether it or a transaction was sandwiched."""
    from gtx.api.checking.check import as_frame, investigate
    from gtx.api.sources import Sources
    from gtx.cli.output.printing import print_rows
    from gtx.etl.store import Store

    span = {name: given.pop(name) for name in ("blocks", "last", "from_", "to")}
    answers = investigate(Store(store), subjects, Sources(**given), span, max_blocks)
    failed = [answer for answer in answers if answer.has_failed]
    if len(answers) > 1 or format or output or not sys.stdout.isatty():
        print_rows(as_frame(answers), format, output)
    elif not failed or answers[0].blocks_checked:
        print(printable("\n".join(_account_of(answers[0]))))
    for answer in failed[1:_MOST_TOLD]:
        log.warning(f"{answer.subject[:80]!r}: {answer.reason}")
    if failed:
        which = (
            f"{len(failed):,} of {len(answers):,} could not be checked, and are unknown. The first is "
            * (len(answers) > 1)
        )
        raise GtxError(f"{which}{failed[0].subject[:80]!r}: {failed[0].reason}")


def _account_of(answer: Answer) -> Iterator[str]:
    is_transaction = len(answer.subject) == 66
    if not is_transaction:
        yield f"{answer.subject}: {_HEADLINES[answer.verdict]}."
    if not (is_transaction and (answer.legs or answer.losses)):
        yield answer.reason
    if len(answer.losses) > 1:
        loss = spell_ether(answer.loss("loss_ether"), answer.loss("loss_usd"))
        yield f"Sandwiched {count(answer.times_sandwiched, 'time')}, for {loss}."
    elif not answer.losses and not answer.legs and not is_transaction and answer.blocks_checked:
        yield "It was not sandwiched in the blocks that were read."
    for parts, total, tell in (
        (answer.legs, answer.attacks, _tell_attack),
        (answer.losses, len(answer.losses), _tell_loss),
    ):
        for part, money in parts[:_MOST_TOLD]:
            yield from ["", tell(part, money)] if not is_transaction else [tell(part, money)]
            first, *others = part.leg_hashes
            yield f"  front  {first}"
            yield from [f"  yours  {part.transaction_hash}"] if part.transaction_hash else []
            yield from (f"  {'back' if leg == others[-1] else 'leg':<5}  {leg}" for leg in others)
        if total > _MOST_TOLD:
            yield f"\n…and {total - _MOST_TOLD:,} earlier, in the views `attacks` and `victims`."


def _tell_attack(part: Part, money: Money) -> str:
    revenue = (
        ""
        if money.revenue_ether is None
        else f", with a revenue of {spell_ether(money.revenue_ether)} before costs"
    )
    trades = count(money.victims or 0, "trade")
    return f"Attacked {trades} in block {part.block_number:,} as {part.bot_id}{revenue}."


def _tell_loss(part: Part, money: Money) -> str:
    harm = [f"you received {money.loss_share:.1%} less"] if money.loss_share is not None else []
    if money.loss_ether is not None:
        harm.append(
            f"{'about' if harm else 'you lost about'} {spell_ether(money.loss_ether, money.loss_usd)}"
        )
    told = (
        ", ".join(harm) + ", by an estimate" * bool(money.is_estimated) if harm else "your loss is not known"
    )
    return f"Sandwiched in block {part.block_number:,} by {part.bot_id}: {told}."
