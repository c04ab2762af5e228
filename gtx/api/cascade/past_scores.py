"""Score accounts as they stood at given blocks."""

from collections.abc import Sequence

from gtx.cascade.model import Model
from gtx.etl.blockset import BlockSet
from gtx.etl.store import Store
from gtx.etl.store.coverage import Coverage
from gtx.featurestore.features.compute import Stretch, compute_stretches


def suspected_at(
    store: Store, model: Model, moments: Sequence[tuple[str, int]]
) -> dict[tuple[str, int], float]:
    """The probability for each pair of account and block at which the model suspects the account.

    A pair is passed over if the store covers too little of the model's span before that block.
    """
    if not (provenance := model.provenance):
        return {}
    with store.read() as reader:
        coverage = Coverage(reader)
        seen = {
            (address, block): coverage.blocks_of(address)
            & BlockSet.between(max(0, block - provenance.span + 1), block)
            for address, block in moments
        }
    seen = {moment: blocks for moment, blocks in seen.items() if provenance.accepts_span(len(blocks))}
    if not seen:
        return {}
    stretches = [Stretch(address, blocks) for (address, _), blocks in seen.items()]
    scores = model.score(compute_stretches(store, provenance.definition, stretches))
    return {
        moment: probability
        for moment, (probability, is_attacker) in zip(
            seen, scores["probability", "is_attacker"].rows(), strict=True
        )
        if is_attacker
    }
