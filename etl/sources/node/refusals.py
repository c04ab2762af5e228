"""What a node's refusal means. Providers agree on few codes, so the words count too."""

import re
from enum import Flag, auto

from .jsonrpc import Fault


class Cause(Flag):
    OTHER = 0
    QUOTA = auto()
    PRUNED = auto()
    PAID_HISTORY = auto()
    BATCH_TOO_LONG = auto()
    REPLY_TOO_LARGE = auto()
    RATE = auto()
    NO_METHOD = auto()
    DENIED = auto()
    NO_NODE = auto()


# One URL can front unlike nodes, so these may hold for one request and not for the next.
MAY_BE_STRAY = Cause.PRUNED | Cause.PAID_HISTORY | Cause.DENIED

# The first match wins: a spent quota also says "rate limited", and a batch cap "too many requests".
# Codes are JSON-RPC's or HTTP's, which do not overlap.
_SIGNS: dict[Cause, tuple[set[int], str]] = {
    Cause.OTHER: ({3}, r"revert"),  # the words that follow are a contract's own
    Cause.QUOTA: (
        {402},
        r"monthly|daily|payment required|quota(?!.*(second|minute))|(out of|insufficient) credit",
    ),
    Cause.PRUNED: ({4444}, r"prun(ed|ing)|missing trie node|historical state"),
    Cause.PAID_HISTORY: (set(), r"archive.{0,40}(require|token|plan)"),
    Cause.BATCH_TOO_LONG | Cause.RATE: (set(), r"batch.{0,40}rate.?limit"),
    Cause.BATCH_TOO_LONG: ({413}, r"batch"),
    Cause.REPLY_TOO_LARGE: (set(), r"response.{0,12} (too (large|big)|exceed)"),
    Cause.RATE: ({429, -32005}, r"too many requests|rate.?limit|per (second|minute)|/(second|minute)"),
    Cause.NO_METHOD: (
        {405, 415, -32601, -32004},
        r"unsupported|not supported|not whitelisted|unimplemented|method.{0,60} not (found|allowed|exist)",
    ),
    Cause.DENIED: ({401, 403}, r"unauthori[sz]ed|authenticat|invalid (api.?key|project)"),
    Cause.NO_NODE: ({301, 302, 303, 307, 308, 404, 410, 501}, r"(?!)"),
}

REMEDIES = {
    Cause.QUOTA: "{host} says that your quota is spent ({words}). Rerun when it renews, or change --rpc.",
    Cause.PRUNED: (
        "{host} has pruned that history ({words}). Ask for newer blocks, or give --rpc an archive node."
    ),
    Cause.PAID_HISTORY: (
        "{host} keeps old data for its customers ({words}). Ask for newer blocks, or give another --rpc."
    ),
    Cause.NO_METHOD: "{host} does not offer {method} ({words}). Give another --rpc.",
    Cause.DENIED: "{host} refused access ({words}). Check the key in the URL.",
    Cause.NO_NODE: "{host} does not answer as an Ethereum node ({words}). Check the URL, with its path.",
}


def cause_of(fault: Fault, status: int = 200) -> Cause:
    for cause, (codes, words) in _SIGNS.items():
        if codes & {fault.code, status} or re.search(words, fault.message[:1000], re.IGNORECASE):
            return cause
    return Cause.OTHER
