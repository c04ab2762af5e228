"""The server's routes. Each one calls a function of the library and sends back its answer."""

import asyncio
from functools import partial

import msgspec
from fastapi import FastAPI, Request
from fastapi.responses import HTMLResponse, Response
from starlette.exceptions import HTTPException

from gtx.api.checking.check import as_frame, judge
from gtx.api.checking.subjects import parse_subject
from gtx.api.features import open_features
from gtx.etl.blockset import BlockSet
from gtx.etl.errors import GtxError, InputError
from gtx.etl.sources.files.tables.addresses import read_address
from gtx.etl.store import Store
from gtx.featurestore.score_lookup import ScoreLookup
from gtx.featurestore.scores import scores_behind, scores_path
from gtx.featurestore.snapshots.records import folder_of
from gtx.report.findings import Findings
from gtx.report.page import MOST_MATCHES, render_page
from gtx.server.following import Followed
from gtx.server.guard import Guard

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}
_HOW_TO_SCORE = "`gtx cascade score` stores a snapshot's scores; with --addresses it only prints them."


def create_app(store: Store, token: str | None = None) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the network, so they are off.
    app = FastAPI(title="gtx", docs_url=None, redoc_url=None, openapi_url=None)
    app.add_middleware(Guard, token=token)

    everything = [store.manifest_path, scores_path(store).parent, folder_of(store), store.root / "models"]
    findings = Followed(partial(Findings, store), everything)
    features = Followed(partial(open_features, store=store), [folder_of(store)])
    scores = Followed(partial(ScoreLookup, store), [scores_path(store)])
    behind = Followed(partial(scores_behind, store), everything)
    manifest = Followed(store.manifest, [store.manifest_path])

    async def answer(content: dict[str, object]) -> Response:
        return _json(content | {"simulated": (await manifest.current()).simulated})

    @app.get("/")
    async def get_page() -> Response:
        html, _ = await asyncio.to_thread(render_page, store, await findings.current(), served=True)
        return HTMLResponse(html, headers=_HEADERS)

    @app.get("/api/search")
    async def get_matches(q: str = "") -> Response:
        return await answer({**await asyncio.to_thread((await findings.current()).records, q, MOST_MATCHES)})

    @app.get("/api/check/{text}")
    async def get_check(text: str) -> Response:
        # Not through `gtx.check`, which would take a caller's text for the name of a file on this machine.
        if (subject := parse_subject(text)).has_failed:
            raise InputError(f"Cannot check {text!r}. {' '.join(subject.notes)}")
        rows = as_frame(await asyncio.to_thread(judge, store, [subject], BlockSet()))
        return await answer(rows.row(0, named=True))

    @app.get("/api/features/{address}")
    async def get_features(address: str) -> Response:
        address, lookup = read_address(address), await features.current()
        if address not in lookup:
            raise HTTPException(404, f"The snapshot {lookup.snapshot.name} has no row for {address}.")
        about = {
            "address": address,
            "snapshot": lookup.snapshot.name,
            "as_of_block": lookup.snapshot.as_of_block,
        }
        return await answer(about | {"features": lookup.row(address)})

    @app.get("/api/scores/{address}")
    async def get_score(address: str) -> Response:
        if (row := (await scores.current()).row(read_address(address))) is None:
            raise HTTPException(404, f"{address} has no stored score. {_HOW_TO_SCORE}")
        return await answer(row | {"behind": " ".join(await behind.current()) or None})

    @app.exception_handler(GtxError)
    async def explain_failure(_: Request, error: GtxError) -> Response:
        return _json({"error": str(error)}, 400 if isinstance(error, InputError) else 409)

    @app.exception_handler(HTTPException)
    async def explain_refusal(_: Request, error: HTTPException) -> Response:
        return _json({"error": error.detail}, error.status_code)

    return app


def _json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, _HEADERS, "application/json")
