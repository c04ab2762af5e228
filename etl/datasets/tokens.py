"""One row per token that a node was asked about. What the token does not answer is null."""

from ._declaration import Column, Dataset, Type

DATASET = Dataset(
    name="tokens",
    kind="tokens",
    key=(),  # two processes may ask about one token
    columns={
        "token": Column(Type.ADDRESS, required=True),
        "symbol": Column(Type.TEXT),
        "decimals": Column(Type.INTEGER),
    },
)
