"""The chains that gtx knows by name. Any other works by its id."""

from typing import NamedTuple

from .errors import InputError


class Chain(NamedTuple):
    name: str
    block_seconds: float
    explorer: str
    wrapped_native: str  # the ERC-20 form of the coin that pays for gas
    has_ethereums_fees: bool = True  # every user's transaction pays the price of EIP-1559


_OP_STACK_WETH = "0x4200000000000000000000000000000000000006"

CHAINS = {
    1: Chain("ethereum", 12, "https://etherscan.io", "0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"),
    10: Chain("optimism", 2, "https://optimistic.etherscan.io", _OP_STACK_WETH),
    56: Chain("bnb", 0.45, "https://bscscan.com", "0xbb4cdb9cbd36b01bd1cbaebf2de08d9173bc095c"),
    100: Chain("gnosis", 5, "https://gnosisscan.io", "0xe91d153e0b41518a2ce8dd3d7944fa863463a97d", False),
    137: Chain("polygon", 2, "https://polygonscan.com", "0x0d500b1d8e8ef31e21c99d1db9a6444d3adf1270"),
    8453: Chain("base", 2, "https://basescan.org", _OP_STACK_WETH),
    42161: Chain(
        "arbitrum", 0.25, "https://arbiscan.io", "0x82af49447d8a07e3bd95bd0d56f35241523fbab1", False
    ),
    43114: Chain("avalanche", 1, "https://snowscan.xyz", "0xb31f66aa3c1e785363f0875a1b74e27b85fd66c7"),
}
MAINNET = 1


def parse_chain(chain: str | int) -> int:
    text = str(chain).strip().lower()
    ids = {known.name: chain_id for chain_id, known in CHAINS.items()} | {"mainnet": MAINNET, "bsc": 56}
    if text.isdecimal():
        return int(text)
    if text not in ids:
        raise InputError(f"Unknown chain {chain!r}. Give a chain id, or one of: {', '.join(ids)}.")
    return ids[text]


def chain_name(chain_id: int) -> str:
    return CHAINS[chain_id].name if chain_id in CHAINS else f"chain {chain_id}"
