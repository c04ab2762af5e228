"""The chain that a service's URL names. Blockscout and Routescan go by that, whatever `chainid` says."""

import re
from urllib.parse import urlsplit

from ...chains import CHAINS, MAINNET, chain_name, parse_chain
from ...errors import InputError

# Routescan's `/evm/1/etherscan/api`, Blockscout's `/1/api`, and a query that sets the chain.
_IN_PATH = re.compile(r"/evm/(\d+)/etherscan\b|^/(\d+)/api\b|[?&]chain_?id=(\d+)")
_BLOCKSCOUT_HOSTS = {
    **{f"{chain.name}.blockscout.com": chain_id for chain_id, chain in CHAINS.items()},
    "eth.blockscout.com": MAINNET,
    "eth-sepolia.blockscout.com": 11155111,
    "explorer.optimism.io": 10,
}


def chain_to_fetch(url: str, given: str | int | None, stored: int | None) -> int:
    """The chain in the URL, or else that of `--chain`, of the store, or Ethereum."""
    parts, asked = urlsplit(url), None if given is None else parse_chain(given)
    host, match = parts.hostname or "", _IN_PATH.search(f"{parts.path}?{parts.query}")
    named = int(match[match.lastindex or 0]) if match else _BLOCKSCOUT_HOSTS.get(host)
    if named is None and asked is None and host.endswith(".blockscout.com") and host != "api.blockscout.com":
        raise InputError(f"{host} serves one chain, and gtx does not know which. Give its id with --chain.")
    if named is not None and asked not in (None, named):
        raise InputError(
            f"--etherscan-url is for {chain_name(named)}, not {chain_name(asked or 0)}. "
            "Give another URL, or leave out --chain."
        )
    return named or asked or stored or MAINNET
