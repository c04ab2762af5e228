"""What a model knows of its features, and which other features it therefore accepts."""

import logging

import msgspec

from gtx.etl.errors import InputError, name_some
from gtx.etl.wording import count
from gtx.featurestore.features.definitions import FeatureDefinition

log = logging.getLogger(__name__)


class Provenance(msgspec.Struct, frozen=True):
    """The snapshot that a model was trained on."""

    snapshot: str
    definition: FeatureDefinition
    span: int  # in blocks
    population: str
    chain_id: int | None
    simulated: bool
    as_of_block: int | None = None  # this and the next are not in format 1
    fork_sides: dict[str, str] = {}  # before, after or across each fork that repriced gas

    def has_blocks_of(self, other: Provenance) -> bool:
        return self.snapshot == other.snapshot or (self.as_of_block, self.span) == (
            other.as_of_block,
            other.span,
        )

    def warn_of_forks(self, scored_sides: dict[str, str]) -> None:
        for fork, side in self.fork_sides.items():
            if side != "across" and scored_sides.get(fork, side) != side:
                log.warning(
                    f"The model was trained on blocks {side} the {fork} fork, which repriced gas, and these "
                    f"lie {scored_sides[fork]} it. Its scores may be off: train one on blocks like these."
                )

    def accepts_span(self, span: int) -> bool:
        """Counts and maxima grow with the span, so it may be at most twice as long or as short."""
        return self.span / 2 <= span <= self.span * 2

    def require_fit(self, other: Provenance) -> None:
        """Refuse to score a snapshot whose features mean something else."""
        options = self.definition.as_options()
        build = f"gtx features build {options}"
        if not self.accepts_span(other.span):
            fetch = "fetch more blocks and " if other.span < self.span else ""
            raise InputError(
                f"The model was trained on {count(self.span, 'block')}, and {other.snapshot} "
                f"sees {other.span:,}. Counts and maxima grow with the span, so {fetch}run "
                f"`{build} --lookback {self.span}blocks`, or train on this snapshot."
            )
        if missing := self.definition.missing_from(other.definition):
            files = ", ".join(own.file for own in self.definition.own if own not in other.definition.own)
            if files and other.definition.as_options() == options:
                raise InputError(
                    f"{files} has changed since the model was trained. Score its own snapshot with "
                    f"--snapshot {self.snapshot}, undo the change and build again, or train on this snapshot."
                )
            own = " Its SQL files must be as they were then." if files else ""
            raise InputError(
                f"The model was trained on other features ({options}) than {other.snapshot} has: it needs "
                f"{name_some(missing, 3)}. Run `{build} --lookback {other.span}blocks`, or train on this "
                f"snapshot.{own}"
            )
