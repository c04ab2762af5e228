"""`gtx verify`."""

from dataclasses import dataclass

from gtx.api.result_checks import check_results, result_files
from gtx.etl.errors import StoreError
from gtx.etl.store import Store, StoreLike
from gtx.etl.store import verify as checks
from gtx.etl.store.manifest import BLOCKS, COVERAGE, HISTORIES, Manifest
from gtx.featurestore.labels.findings import FINDINGS
from gtx.featurestore.labels.views import USER_LABELS
from gtx.featurestore.snapshots.records import folder_of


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
    refill: list[str]  # what brings back the contents of the damaged files, once they are dropped


def verify(*, mend: bool = False, store: StoreLike = None) -> Verification:
    """Check the data, snapshots, model and scores. With `mend`, drop what is damaged, to be made again."""
    store = Store(store)
    result_sizes = [path.stat().st_size for path in result_files(store)]
    with store.read() as reader:
        manifest = reader.manifest
        if not (manifest.version or result_sizes):
            raise StoreError(
                f"There is no store at {store.root}. Choose one with --store, or start one with `gtx fetch`."
            )
        damage = checks.find_damage(reader)
    strays = checks.find_strays(store, store.manifest())
    results = list(check_results(store))
    if mend:
        if damage or strays:
            with store.edit() as edit:
                checks.mend(edit, damage)
        for path in (path for each in results for path in each.files if path.exists()):
            checks.set_aside(store, path)
    problems = [Problem(each.path, each.problem) for each in damage]
    problems += [Problem(str(each.files[0].relative_to(store.root)), each.problem) for each in results]
    remedies = dict.fromkeys(each.remedy for each in results)
    return Verification(
        sound=mend or not problems,
        files=sum(len(part.files) for part in manifest.parts) + len(result_sizes),
        bytes=sum(part.size for part in manifest.parts) + sum(result_sizes),
        problems=problems,
        stray_files=strays,
        mended=mend and bool(problems or strays),
        refill=[*_refill(store, manifest, damage), *remedies],
    )


def _refill(store: Store, manifest: Manifest, damage: list[checks.Damage]) -> list[str]:
    kinds, steps = {each.part.kind for each in damage}, []
    if BLOCKS in kinds:
        if manifest.simulated:
            return ["run `gtx demo` in a new folder: no node has these simulated blocks"]
        lost = checks.lost_blocks(damage)
        steps.append(f"run `gtx fetch --blocks {lost.as_option()}`, or import those blocks again")
    if kinds & {HISTORIES, COVERAGE}:
        steps.append("repeat the `gtx fetch --addresses` or `gtx import` that brought the histories")
    if "traces" in kinds:
        steps.append("repeat the `gtx fetch --traces` or `gtx label` that brought the traces")
    if "user_exchanges" in kinds:
        steps.append("add your exchanges again with `gtx label --exchanges FILE`")
    if USER_LABELS in kinds:
        steps.append("add your own labels again with `gtx label --add FILE`")
    if kinds & {BLOCKS, FINDINGS, "tokens"} and any(part.kind == FINDINGS for part in manifest.parts):
        steps.append("run `gtx label`")
    if kinds & {BLOCKS, HISTORIES} and any(folder_of(store).glob("*.json")):
        steps.append("repeat each `gtx features build`, since a snapshot may hold what was dropped")
    return steps
