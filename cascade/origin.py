"""What a model knows of its features, and which other features it therefore accepts."""

from __future__ import annotations

import msgspec

from gtx.etl.errors import InputError
from gtx.etl.progress import count
from gtx.featurestore.definitions import FeatureDefinition
from gtx.featurestore.snapshots import Population, Snapshot


class Origin(msgspec.Struct, frozen=True):
    """The snapshot that a model was trained on."""

    snapshot: str
    definition: FeatureDefinition
    span: int  # in blocks
    population: Population
    simulated: bool

    @classmethod
    def of(cls, snapshot: Snapshot, simulated: bool) -> Origin:
        return cls(snapshot.name, snapshot.definition, snapshot.span, snapshot.population, simulated)

    def accepts_span(self, span: int) -> bool:
        """Counts and maxima grow with the span, so it may be at most twice as long or as short."""
        return self.span / 2 <= span <= self.span * 2

    def require_fit(self, snapshot: Snapshot) -> None:
        options = self.definition.as_options()
        build = f"gtx features build {options}"
        if not self.accepts_span(snapshot.span):
            fetch = "fetch more blocks and " if snapshot.span < self.span else ""
            raise InputError(
                f"The model was trained on {count(self.span, 'block')}, and the snapshot {snapshot.name} "
                f"sees {snapshot.span:,}. Counts and maxima grow with the span, so {fetch}run "
                f"`{build} --lookback {self.span}blocks`, or train on this snapshot."
            )
        if snapshot.definition.digest != self.definition.digest:
            own = " Its SQL files must be as they were then." if self.definition.own else ""
            raise InputError(
                f"The model was trained on other features ({options}) than the snapshot {snapshot.name} has "
                f"({snapshot.definition.as_options()}). Run `{build} --lookback {snapshot.span}blocks`, or "
                f"train on this snapshot.{own}"
            )
