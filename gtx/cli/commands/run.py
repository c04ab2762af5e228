from typing import TYPE_CHECKING, Any

import click

from gtx.cli import options
from gtx.cli.arguments import Command
from gtx.cli.commands.fetch import describe_fetch, telling_what_is_kept
from gtx.cli.commands.label import print_summary

if TYPE_CHECKING:
    from gtx.api.running import Run


@click.command(epilog="Example: gtx run --last 1d", cls=Command)
@options.fetching
@options.report_output
@options.as_json
@click.pass_obj
def run(store: str | None, /, as_json: bool, **given: Any) -> None:
    """Do the whole job: fetch, find the attacks, train, score and write the report."""
    from gtx.api import running
    from gtx.cli.output.printing import print_json

    with telling_what_is_kept(store, given["addresses"]):
        done = running.run(**given, store=store)
    if as_json:
        print_json(done)
    elif isinstance(done, running.Run):
        print_run(done)
    else:
        print(describe_fetch(done))


def print_run(done: Run) -> None:
    from gtx.cli.commands.cascade_text import describe_training

    if done.fetched:
        print(describe_fetch(done.fetched))
    if done.labels:
        print_summary(done.labels)
    if done.trained:
        print(f"\n{describe_training(done.trained)}")
    if done.not_scored:
        print(f"\nNo accounts were scored, so the report shows what is proven. {done.not_scored}")
    print(f"\nWrote {done.report}. Open it in a browser.")
