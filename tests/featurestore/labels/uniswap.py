"""The real Uniswap V2, V3 and V4 contracts on anvil, with their routers and a minimal bot."""

import json

from web3 import Web3

from tests.support.anvil import NODE_MODULES

ETHER = 10**18
FOREVER = 2**32
UNLIMITED = 2**256 - 1
V3_FEE = 3000
NOBODY = "0x" + "00" * 20
WETH = Web3.to_checksum_address("0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2")
# Calls the address in the first 20 bytes of its calldata with the rest, and reverts if that does.
_FORWARDER = "0x601436038060145f375f5f825f5f5f3560601c5af1601b575f5ffd5b00"


_V4_KEY_TYPES = ["address", "address", "uint24", "int24", "address"]


def _artifact(path):
    return json.loads((NODE_MODULES / "@uniswap" / path).read_text())


def _v3(package, name):
    return _artifact(f"{package}/artifacts/contracts/{name}.sol/{name}.json")


def _v4(name):
    artifact = _artifact(f"v4-core/out/{name}.sol/{name}.json")
    return artifact | {"bytecode": artifact["bytecode"]["object"]}


def _v4_key(token):
    return NOBODY, token.address, V3_FEE, 60, NOBODY


class Uniswap:
    """WETH and two tokens. Each token has a pool of each version, 100 ether deep: on V4, of ether itself."""

    def __init__(self, node):
        self.node, self.web3 = node, Web3(Web3.HTTPProvider(node.url))
        self.owner, self.sent, self.accounts = Web3.to_checksum_address(node.accounts[0]), [], 0

        weth = self._deploy(_artifact("v2-periphery/build/WETH9.json"))
        node.call("anvil_setCode", WETH, node.call("eth_getCode", weth.address, "latest"))
        self.weth = self.web3.eth.contract(WETH, abi=weth.abi)
        self.tokens = [self._deploy(_artifact("v2-core/build/ERC20.json"), 10**30) for _ in range(2)]
        v2_factory = self._deploy(_artifact("v2-core/build/UniswapV2Factory.json"), self.owner)
        v3_factory = self._deploy(_v3("v3-core", "UniswapV3Factory"))
        self.routers = {
            2: self._deploy(_artifact("v2-periphery/build/UniswapV2Router02.json"), v2_factory.address, WETH),
            3: self._deploy(_v3("v3-periphery", "SwapRouter"), v3_factory.address, WETH),
        }
        manager = self._deploy(_v4("PoolManager"), self.owner)
        self.routers[4] = self._deploy(_v4("PoolSwapTest"), manager.address)
        self.v4_positions = self._deploy(_v4("PoolModifyLiquidityTest"), manager.address)
        positions = self._deploy(
            _v3("v3-periphery", "NonfungiblePositionManager"), v3_factory.address, WETH, self.owner
        )

        self.send(self.owner, self.weth.functions.deposit(), value=5000 * ETHER)
        self._approve(self.owner, [self.routers[2], positions, self.v4_positions])
        for token in self.tokens:
            pair, depth = sorted((WETH, token.address), key=str.lower), (100 * ETHER, 100 * ETHER)
            self.send(
                self.owner, self.routers[2].functions.addLiquidity(*pair, *depth, 0, 0, self.owner, FOREVER)
            )
            self.send(
                self.owner, positions.functions.createAndInitializePoolIfNecessary(*pair, V3_FEE, 2**96)
            )
            whole_range = (*pair, V3_FEE, -887220, 887220, *depth, 0, 0, self.owner, FOREVER)
            self.send(self.owner, positions.functions.mint(whole_range))
            self.send(self.owner, manager.functions.initialize(_v4_key(token), 2**96))
            self.add_v4_liquidity(token, 887220, 100 * ETHER)
        self.mine()
        self.pools = {
            (version, token.address): pool.lower()
            for token in self.tokens
            for version, pool in (
                (2, v2_factory.functions.getPair(WETH, token.address).call()),
                (3, v3_factory.functions.getPool(WETH, token.address, V3_FEE).call()),
                (4, "0x" + Web3.keccak(self.web3.codec.encode(_V4_KEY_TYPES, _v4_key(token))).hex()),
            )
        }

    def add_v4_liquidity(self, token, ticks, liquidity):
        """Within so many ticks either side of a price of 1."""
        add = self.v4_positions.functions.modifyLiquidity(
            _v4_key(token), (-ticks, ticks, liquidity, bytes(32)), b""
        )
        self.send(self.owner, add, value=101 * ETHER)

    def new_account(self, *, code=None):
        """An account with ether, WETH and both tokens, which has approved the routers."""
        self.accounts += 1
        address = Web3.to_checksum_address(f"0xacc0{self.accounts:036x}")
        self.node.call("anvil_setBalance", address, hex(1000 * ETHER))
        self.node.call("anvil_impersonateAccount", address)
        for token in (self.weth, *self.tokens):
            self.send(self.owner, token.functions.transfer(address, 50 * ETHER))
        self._approve(address, self.routers.values())
        self.mine()
        if code:
            self.node.call("anvil_setCode", address, code)
        return address

    def new_bot_contract(self):
        return self.new_account(code=_FORWARDER)

    def swap(self, sender, version, token_in, token_out, amount, *, bot=None, to=None, ether=False):
        """Trade through the router: the sender's own funds, or those of the contract `bot`."""
        router, recipient = self.routers[version].functions, to or bot or sender
        path = (token_in.address, token_out.address)
        if version == 4:
            ether = token_in is self.weth
            order = (ether, -amount, 2**33 if ether else 2**159)  # with no limit on the price to speak of
            call = router.swap(_v4_key(token_out if ether else token_in), order, (False, False), b"")
        elif version == 3:
            call = router.exactInputSingle((*path, V3_FEE, recipient, FOREVER, amount, 0, 0))
        elif not ether:
            call = router.swapExactTokensForTokens(amount, 0, path, recipient, FOREVER)
        elif token_in is self.weth:
            call = router.swapExactETHForTokens(0, path, recipient, FOREVER)
        else:
            call = router.swapExactTokensForETH(amount, 0, path, recipient, FOREVER)
        self.send(sender, call, through=bot, value=amount if ether and token_in is self.weth else 0)

    def quote(self, version, token, amount):
        """How much of `token` so much WETH buys now."""
        snapshot, before = self.node.call("evm_snapshot"), self.balance(token, self.owner)
        self._approve(self.owner, [self.routers[version]])
        self.swap(self.owner, version, self.weth, token, amount)
        self.mine()
        bought = self.balance(token, self.owner) - before
        self.node.call("evm_revert", snapshot)
        return bought

    def balance(self, token, account, block="latest"):
        return token.functions.balanceOf(account).call(block_identifier=block)

    def send(self, sender, call, *, through=None, value=0):
        data = call._encode_transaction_data()
        to, data = (through, call.address + data[2:]) if through else (call.address, data)
        self.sent.append(self.node.send(sender, to, data=data, value=value, gas=8_000_000))

    def mine(self):
        """Mine what was sent into one block, check that all of it succeeded, and return its number."""
        number = self.node.mine()
        receipts = self.node.call("eth_getBlockReceipts", hex(number))
        assert [(r["transactionHash"], r["status"]) for r in receipts] == [
            (sent, "0x1") for sent in self.sent
        ]
        self.sent = []
        return number

    def _approve(self, account, spenders):
        for spender in spenders:
            for token in (self.weth, *self.tokens):
                self.send(account, token.functions.approve(spender.address, UNLIMITED))

    def _deploy(self, artifact, *arguments):
        factory = self.web3.eth.contract(abi=artifact["abi"], bytecode=artifact["bytecode"])
        data = factory.constructor(*arguments).data_in_transaction
        self.sent.append(deployment := self.node.send(self.owner, data=data, gas=8_000_000))
        self.mine()
        address = self.node.call("eth_getTransactionReceipt", deployment)["contractAddress"]
        return self.web3.eth.contract(Web3.to_checksum_address(address), abi=artifact["abi"])
