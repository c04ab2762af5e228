"""`gtx verify`."""

from dataclasses import dataclass

from gtx.etl import verify as checks
from gtx.etl.errors import StoreError
from gtx.etl.manifest import BLOCKS, COVERAGE, HISTORIES, Manifest, Part, blocks_of
from gtx.etl.store import Store, StoreLike
from gtx.featurestore.label_views import USER_LABELS, VERDICTS


@dataclass(frozen=True)
class Problem:
    path: str
    problem: str


@dataclass(frozen=True)
class Verification:
    sound: bool  # nothing was damaged, or it has been mended
    files: int
    bytes: int
    problems: list[Problem]
    stray_files: list[str]  # harmless to gtx
    mended: bool
    refill: list[str]  # what brings back the rows of the damaged files, once they are dropped


def verify(*, mend: bool = False, store: StoreLike = None) -> Verification:
    """Check every file that the store lists. With `mend`, drop what is damaged, to be fetched again."""
    store = Store(store)
    with store.read() as reading:
        manifest = reading.manifest
        if not manifest.version:
            raise StoreError(
                f"There is no store at {store.root}. Choose one with --store, or start one with `gtx fetch`."
            )
        damage = checks.find_damage(reading)
    strays = checks.find_strays(store, store.manifest())
    mended = mend and bool(damage or strays)
    if mended:
        with store.edit() as edit:
            checks.mend(edit, damage)
    return Verification(
        sound=mended or not damage,
        files=sum(len(part.files) for part in manifest.parts),
        bytes=sum(part.size for part in manifest.parts),
        problems=[Problem(each.path, each.problem) for each in damage],
        stray_files=strays,
        mended=mended,
        refill=_refill(manifest, [each.part for each in damage]),
    )


def _refill(manifest: Manifest, damaged: list[Part]) -> list[str]:
    kinds, steps = {part.kind for part in damaged}, []
    if BLOCKS in kinds:
        if manifest.simulated:
            return ["run `gtx demo` in a new folder: no node has these simulated blocks"]
        lost = blocks_of(part for part in damaged if part.kind == BLOCKS)
        steps.append(f"run `gtx fetch --blocks {lost.as_option()} --rpc URL`, or import those blocks again")
    if kinds & {HISTORIES, COVERAGE}:
        steps.append("repeat the `gtx fetch --addresses` or `gtx import` that brought the histories")
    if USER_LABELS in kinds:
        steps.append("add your own labels again with `gtx label --add FILE`")
    if kinds & {BLOCKS, VERDICTS} and manifest.parts_with(VERDICTS):
        steps.append("run `gtx label`")
    return steps
