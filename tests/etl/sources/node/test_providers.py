"""Refusals, in the words that providers really use."""

import gzip
import time
from base64 import b64encode
from email.utils import formatdate
from types import SimpleNamespace

import pytest
import requests

import gtx
from gtx.api.sources import open_node
from gtx.etl.errors import InputError, SourceError, StoreError
from gtx.etl.runtime import throttle
from gtx.etl.sources.node import client
from gtx.etl.sources.node.blocks import get_blocks
from tests.etl.sources.node.proxy import Http, error, fail, is_call, proxy
from tests.etl.sources.node.recorded import node_rows, stored_rows
from tests.support import run_gtx
from tests.support.servers import closed_port, silent_port


def asks_for_blocks(calls):
    return calls[0]["method"] == "eth_getBlockByNumber" and calls[0]["params"][1]


@pytest.mark.parametrize(
    ("cap", "refusal"),
    [
        (3, Http(500, error(31, "Batch of more than 3 requests are not allowed on free tier"))),
        (3, Http(200, error(-32014, "maximum 10 calls in 1 batch"))),
        (3, Http(413, b"")),
        (3, Http(200, error(-32000, "batch limit 100 exceeded: 142 requests given"))),
        (3, Http(200, [error(-32600, "batch too large", id=0)])),
        (3, Http(200, [error(-32003, "response too large", id=0)])),
        (1, Http(200, error(-32600, "Invalid request"))),
        (1, Http(400, b"Bad Request")),
    ],
)
def test_batches_shrink_to_any_cap(store, chain, cap, refusal):
    with proxy(chain.url, refuse=lambda calls: len(calls) > cap and refusal) as node:
        gtx.fetch(blocks="1:41", rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(chain, range(1, 41))


@pytest.mark.parametrize(
    "refusal",
    [
        Http(429, b"<html>slow down</html>", [("Retry-After", "0")]),
        Http(200, error(-32005, "Limit exceeded")),
        Http(503, b"<html>Service Unavailable</html>"),
        Http(200, b'{"jsonrpc": "2.0", "id": 0, "res'),
        Http(200, b"[" * 100_000),
        Http(200, []),
    ],
    ids=["429", "-32005", "503", "half a reply", "deep nesting", "no replies"],
)
def test_passing_trouble_is_retried(store, chain, refusal):
    refusals = [refusal] * 4
    with proxy(
        chain.url, refuse=lambda calls: asks_for_blocks(calls) and refusals and refusals.pop()
    ) as node:
        assert gtx.fetch(blocks="1:11", rpc=node.url, store=store).new_transactions == 10
    assert not refusals


@pytest.mark.parametrize(
    "refusal",
    [
        Http(405, b""),
        Http(403, error(-32000, "method is not whitelisted")),
        Http(400, error(-32600, "Unsupported method: eth_getBlockReceipts")),
        Http(200, error(-32004, "no")),
    ],
)
def test_single_receipts_stand_in_however_the_method_is_refused(store, chain, refusal):
    with proxy(
        chain.url, refuse=lambda calls: calls[0]["method"] == "eth_getBlockReceipts" and refusal
    ) as node:
        gtx.fetch(blocks="1:11", rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(chain, range(1, 11))


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        (Http(402, b"Payment Required"), "quota is spent"),
        (Http(429, error(429, "Monthly capacity limit exceeded.")), "quota is spent"),
        (Http(200, error(-32005, "daily request count exceeded, request rate limited")), "quota is spent"),
        (Http(200, error(4444, "pruned history unavailable")), "has pruned that history"),
        (Http(200, error(-32000, "getReceipts error: old data not available due to pruning")), "has pruned"),
        (Http(403, error(-32602, "Archive requests require a personal token")), "old data for its customers"),
        (Http(401, b"invalid project id"), "Check the key"),
    ],
)
def test_a_lasting_refusal_stops_at_once_with_its_own_message(store, chain, refusal, message):
    with (
        proxy(chain.url, refuse=lambda calls: asks_for_blocks(calls) and refusal) as node,
        pytest.raises(SourceError, match=f"(?s){message}.*--blocks 1:101"),
    ):
        gtx.fetch(blocks="1:101", rpc=node.url, store=store)
    assert len(node.calls) <= 3 + 5 * 2 * 5  # five requests of two calls, each sent at most five times


@pytest.mark.parametrize(
    "refusal", [Http(403, b"<html>Forbidden</html>"), Http(200, error(4444, "pruned history unavailable"))]
)
def test_stray_refusals_from_a_load_balancer_end_nothing(store, chain, refusal):
    refusals = {}

    def refuse(calls):
        """Twice for the first call of every request, and later more often."""
        call = (calls[0]["method"], *calls[0]["params"])
        left = refusals.setdefault(call, [refusal] * (2 if len(refusals) < 3 else 6))
        return left and left.pop()

    with proxy(chain.url, refuse=refuse) as node:
        gtx.fetch(blocks="1:11", rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(chain, range(1, 11))
    assert "eth_getTransactionReceipt" not in {call["method"] for call in node.calls}


def test_infuras_bare_error_in_a_batch_is_a_rate_limit(store, chain):
    bare = [{"code": -32005, "message": "Too Many Requests", "data": {"backoff_seconds": 1}}]
    refusals = [Http(200, bare * 2)] * 3
    with proxy(
        chain.url, refuse=lambda calls: asks_for_blocks(calls) and refusals and refusals.pop()
    ) as node:
        with open_node(store, node.url) as (reached, _):
            assert get_blocks(reached, [1, 2]).count == 2
        assert reached.throttle.rate < 20_000


@pytest.mark.slow
def test_bnbs_limit_on_batches_ends_in_single_calls(store, chain):
    def refuse(calls):
        words = f"method {calls[0]['method']} in batch triggered rate limit"
        return calls[1:] and Http(200, [error(-32005, words, call["id"]) for call in calls])

    with proxy(chain.url, refuse=refuse) as node:
        gtx.fetch(blocks="1:21", rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(chain, range(1, 21))
    assert len(node.calls) < 55


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_back_the_next_request(store, chain, monkeypatch, status, as_date):
    now = [time.monotonic()]
    clock = SimpleNamespace(
        monotonic=lambda: now[0], sleep=lambda seconds: now.append(now.pop() + seconds + 1e-6)
    )
    monkeypatch.setattr(throttle, "time", clock)
    refusals = [
        Http(status, b"", [("Retry-After", formatdate(time.time() + 300, usegmt=True) if as_date else "300")])
    ]
    sent_at = []
    with proxy(chain.url, refuse=lambda _: sent_at.append(now[0]) or (refusals and refusals.pop())) as node:
        gtx.fetch(blocks=1, rpc=node.url, store=store)
    assert 240 < sent_at[1] - sent_at[0] < 301


def test_a_contracts_words_are_not_taken_for_the_nodes(store, chain):
    def alter(call, reply):
        if call["method"] == "eth_call":
            fail(reply, 3, "execution reverted: daily limit; unauthorized")

    with proxy(chain.url, alter=alter) as front, open_node(store, front.url) as (node, _):
        [answer] = node.ask("eth_call", [({"to": chain.accounts[0]}, "latest")], str)
    assert "daily limit" in answer.reason


@pytest.mark.parametrize(
    "response",
    [
        Http(404, b"Not Found"),
        Http(405, b""),
        Http(200, b"<html>Welcome</html>"),
        Http(200, {"status": "ok"}),
        Http(301, b"", [("Location", "/elsewhere")]),
    ],
)
def test_a_url_that_is_no_node(store, response):
    with proxy(None, refuse=lambda _: response) as node, pytest.raises(SourceError, match="Check the URL"):
        gtx.fetch(blocks="1", rpc=node.url, store=store)
    assert len(node.calls) <= 3
    assert not store.root.exists()


def test_a_port_that_stays_silent_is_given_up(store, monkeypatch):
    monkeypatch.setattr(client, "_FIRST_CONTACT_SECONDS", 0.1)
    with silent_port() as silent, pytest.raises(SourceError, match=r"timed out.*Check the URL"):
        gtx.fetch(blocks="1", rpc=f"http://{silent}", store=store)


@pytest.mark.slow
def test_keys_never_show(store, chain):
    def with_keys(url):
        return url.replace("//", "//user:SECRETa@") + "/v3/SECRETb?apikey=SECRETc"

    def output(url, ok):
        done = run_gtx(store.root, "fetch", "--blocks", "1:3", "--rpc", with_keys(url), ok=ok)
        assert url in done.stderr
        return done.stdout + done.stderr

    basic = b64encode(b"user:SECRETa").decode()
    echo = Http(401, error(-32000, f"no such key: SECRETb, SECRETc, SECRETa, Basic {basic}"))
    with closed_port() as nobody, proxy(None, refuse=lambda _: echo) as rude, proxy(chain.url) as good:
        shown = output(f"http://{nobody}", ok=False)
        shown += output(rude.url, ok=False) + output(good.url, ok=True)
    assert "Connection refused" in shown
    assert "SECRET" not in shown
    assert basic[:12] not in shown
    assert not any(b"SECRET" in path.read_bytes() for path in store.root.rglob("*") if path.is_file())


def test_compressed_replies(store, chain):
    def compress(calls):
        reply = requests.post(chain.url, json=calls).content
        return Http(200, gzip.compress(reply), [("Content-Encoding", "gzip")])

    with proxy(chain.url, refuse=compress) as node:
        gtx.fetch(blocks="1:6", rpc=node.url, store=store)
    assert stored_rows(store) == node_rows(chain, range(1, 6))


def test_rate_counts_every_call(store, chain):
    with proxy(chain.url) as node:
        gtx.fetch(blocks="1:41", rpc=node.url, rate=100, store=store)
    # A batch of a quarter second's calls may arrive at once; a slow machine can only lengthen the span.
    assert len(node.calls) >= 80
    assert len(node.calls) - 25 <= 100 * (node.times[-1] - node.times[0])


@pytest.mark.slow
def test_an_open_end_stops_at_the_finalized_block_and_says_so(store, chain):
    done = run_gtx(store.root, "fetch", "--blocks", "-5:", env={"ETH_RPC_URL": chain.url})
    assert "292–296" in done.stderr
    assert store.manifest().covered().ranges == ((292, 296),)
    assert store.manifest().finalized == 296


def test_a_node_without_the_finalized_tag_gets_a_margin(store, chain):
    def alter(call, reply):
        if call["params"][:1] == ["finalized"]:
            fail(reply, -32000, "finalized block not found")

    with proxy(chain.url, alter=alter) as node:
        assert gtx.fetch(blocks="-2:", rpc=node.url, store=store).blocks.ranges == ((235, 236),)


def test_unknown_types_and_fields_are_no_error(store, chain):
    def alter(call, reply):
        if is_call(call, "eth_getBlockByNumber", 3):
            reply["result"]["transactions"][0] |= {"type": "0x77", "novelty": [{"a": 1}], "nonce": None}

    with proxy(chain.url, alter=alter) as node:
        gtx.fetch(blocks="3", rpc=node.url, store=store)
    [row] = stored_rows(store)["transactions"]
    assert (row["transaction_type"], row["nonce"], row["value_wei"]) == (0x77, None, 3)


def test_a_store_refuses_a_second_chain(store, chain, node_url):
    gtx.fetch(blocks="1", rpc=chain.url, store=store)
    before = store.manifest()
    with pytest.raises(StoreError, match="holds chain 31337, not ethereum"):
        gtx.fetch(blocks="1", rpc=node_url, store=store)
    with pytest.raises(InputError, match="serves chain 31337, not base"):
        gtx.fetch(blocks="2", rpc=chain.url, chain="base", store=store)
    assert store.manifest() == before


def test_a_failure_is_not_blamed_on_an_error_that_the_caller_is_handling(store):
    with closed_port() as closed, pytest.raises(SourceError, match="refused"):
        try:
            raise KeyError("the caller's own")
        except KeyError:
            gtx.fetch(blocks=1, rpc=f"http://{closed}", store=store)
