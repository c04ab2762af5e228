"""What a node's refusal means. Providers agree on few codes, so the words count too."""

import re
from enum import Enum, auto

from .jsonrpc import Fault


class Cause(Enum):
    QUOTA = auto()
    PRUNED = auto()
    BATCH_TOO_LONG = auto()
    REPLY_TOO_LARGE = auto()
    RATE = auto()
    NO_METHOD = auto()
    DENIED = auto()
    NO_NODE = auto()
    OTHER = auto()


# The first match wins: a spent quota also says "rate limited", and a batch cap "too many requests".
# Codes are JSON-RPC's or HTTP's, which do not overlap.
_SIGNS: dict[Cause, tuple[set[int], str]] = {
    Cause.QUOTA: (
        {402},
        r"monthly|daily|payment required|quota(?!.*(second|minute))|(out of|insufficient) credit",
    ),
    Cause.PRUNED: ({4444}, r"pruned|missing trie node|historical state"),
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
    Cause.NO_METHOD: "{host} does not offer {method} ({words}). Give another --rpc.",
    Cause.DENIED: "{host} refused access ({words}). Check the key in the URL.",
    Cause.NO_NODE: "{host} does not answer as an Ethereum node ({words}). Check the URL, with its path.",
}


def cause_of(fault: Fault, status: int = 200) -> Cause:
    for cause, (codes, words) in _SIGNS.items():
        if codes & {fault.code, status} or re.search(words, fault.message[:1000], re.IGNORECASE):
            return cause
    return Cause.OTHER
