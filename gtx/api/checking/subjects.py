"""What a user asks about, and what a check learns of it on the way."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from gtx.etl.errors import InputError
from gtx.etl.sources.files.tables.patterns import ADDRESS_OR_HASH_DIGITS, ENS_NAME, names_a_file, split_list

type SubjectsLike = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@dataclass
class Subject:
    text: str
    address: str | None = None
    transaction_hash: str | None = None
    is_name: bool = False
    block_number: int | None = None  # of a transaction
    notes: list[str] = field(default_factory=list)  # what could not be seen, and why
    has_failed: bool = False

    @property
    def key(self) -> str:
        return self.address or self.transaction_hash or ""

    def fail(self, reason: str) -> None:
        self.notes.append(reason)
        self.has_failed = True


def parse_subjects(given: SubjectsLike) -> list[Subject]:
    """One for each subject or row of a file, in order. A repeated one is the same object again."""
    texts: list[str] = []
    for item in [given] if isinstance(given, str | os.PathLike) else given:
        if isinstance(item, os.PathLike) or names_a_file(item):
            from gtx.etl.sources.files.tables.subjects import read_subjects

            texts += read_subjects(item)
        else:
            texts += split_list(item)
    if not texts:
        raise InputError("Say what to check: an address, an ENS name, a transaction hash, or a file of them.")
    known: dict[str, Subject] = {}
    return [known.setdefault(subject.text, subject) for subject in map(parse_subject, texts)]


def parse_subject(text: str) -> Subject:
    if digits := re.fullmatch(f"(?:0x)?{ADDRESS_OR_HASH_DIGITS}", text.lower()):
        spelt = f"0x{digits[1]}"
        return (
            Subject(spelt, address=spelt) if len(digits[1]) == 40 else Subject(spelt, transaction_hash=spelt)
        )
    if re.fullmatch(ENS_NAME, text.lower()):
        return Subject(text.lower(), is_name=True)
    subject = Subject(text)
    subject.fail("This is not an address (0x and 40 digits), a transaction hash (0x and 64) or an ENS name.")
    return subject
