import click

from gtx.cli import options
from gtx.cli.arguments import Command
from gtx.cli.messages import with_store_reminder
from gtx.etl.errors import StoreError, name_some
from gtx.etl.wording import count, spell_bytes


@click.command(epilog="Example: gtx verify", cls=Command)
@click.option("--mend", is_flag=True, help="Drop what is damaged, to be fetched or made again.")
@options.as_json
@click.pass_obj
def verify(store: str | None, mend: bool, as_json: bool) -> None:
    """Check the store's files: data, the links between blocks, snapshots, the model and scores."""
    from gtx.api import verifying
    from gtx.cli.output.printing import print_json
    from gtx.etl.store.verify import STRAY_FOLDER

    found = verifying.verify(mend=mend, store=store)
    refill = "; then ".join(found.refill)
    if as_json:
        print_json(found)
    else:
        for each in found.problems:
            print(f"{each.path}: {each.problem}.")
        if found.stray_files:
            fate = (
                f"Moved to {STRAY_FOLDER}/"
                if found.mended
                else "Harmless; `gtx verify --mend` sets them aside"
            )
            print(f"Not part of the store: {name_some(found.stray_files)}. {fate}.")
        if not found.problems:
            print(f"The store is sound: {count(found.files, 'file')}, {spell_bytes(found.bytes)}.")
        elif found.mended:
            print(with_store_reminder(f"Dropped what was damaged. To refill it, {refill}.", store))
    if not found.sound:
        raise StoreError(
            f"The store has {count(len(found.problems), 'problem')}. Restore the files from a backup, or "
            f"drop them with `gtx verify --mend`; then {refill}."
        )
