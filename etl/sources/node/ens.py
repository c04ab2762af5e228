"""ENS names."""

import logging

from ...errors import InputError, SourceError
from ...secrets import redact
from .client import Node

log = logging.getLogger(__name__)


def resolve_names(node: Node, accounts: list[str]) -> list[str]:
    """Addresses in place of any names, each once."""
    if not (names := [account for account in accounts if account.endswith(".eth")]):
        return accounts
    from ens import ENS  # type: ignore[import-untyped]
    from ens.exceptions import InvalidName  # type: ignore[import-untyped]
    from eth_abi.exceptions import DecodingError
    from web3 import HTTPProvider
    from web3.exceptions import BadFunctionCallOutput, OffchainLookup, Web3Exception

    provider = HTTPProvider(node.url.strip())
    provider.global_ccip_read_enabled = False  # or a name's owner could choose a host for gtx to call
    ens, address_of = ENS(provider), {}
    for name in names:
        node.throttle.wait(4)  # web3 makes several calls for one name
        try:
            address = ens.address(name)
        except InvalidName:
            raise InputError(f"{name!r} is not a valid ENS name. Give the address.") from None
        except OffchainLookup:
            raise InputError(
                f"{name} is resolved off the chain, which gtx does not do. Give the address."
            ) from None
        except BadFunctionCallOutput:
            raise InputError(f"The chain of {node.host} has no ENS. Give the address of {name}.") from None
        except (Web3Exception, DecodingError, OSError, ValueError) as error:
            raise SourceError(
                f"{node.host} could not resolve {name} ({redact(error, node.url)}). Give the address."
            ) from None
        if address is None:
            raise InputError(f"The ENS name {name} has no address. Check its spelling.")
        address_of[name] = address.lower()
        log.info(f"{name} is {address_of[name]}.")
    return list(dict.fromkeys(address_of.get(account, account) for account in accounts))
