"""Numbers as messages show them."""

from datetime import timedelta


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def spell_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def spell_bytes(size: float) -> str:
    from rich.filesize import decimal

    return decimal(int(size))


def spell_ether(ether: float | None, dollars: float | None = None) -> str:
    if ether is None:
        return "an unknown amount"
    decimals = 2 if abs(ether) >= 0.1 else 3 if abs(ether) >= 0.01 else 4 if abs(ether) >= 0.001 else 6
    return f"{ether:,.{decimals}f} ETH" + ("" if dollars is None else f" (${dollars:,.2f})")
