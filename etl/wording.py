"""Numbers as messages show them."""

from datetime import timedelta


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def spell_duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def spell_bytes(size: float) -> str:
    from rich.filesize import decimal

    return decimal(int(size))
