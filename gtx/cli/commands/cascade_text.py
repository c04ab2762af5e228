"""The results of `gtx cascade`, in words and small tables."""

import sys
from typing import TYPE_CHECKING

from gtx.cascade.evaluation.results import CASCADE, FIRST_STAGE, WITHOUT_EDGES, Evaluation
from gtx.cli.messages import printable
from gtx.cli.output.text_table import render, width_of
from gtx.etl.wording import count

if TYPE_CHECKING:
    import polars as pl

    from gtx.api.cascade.explaining import Explanation
    from gtx.api.cascade.training import Trained

_MACRO = ("precision", "recall", "f1", "accuracy")
_OF_ATTACKERS = ("attacker_precision", "attacker_recall", "average_precision")
_MOST_ROWS_EXPLAINED = 10
_FEWEST_CHANGES = 6  # five coin tosses fall alike more often than one time in twenty
_VERDICTS = {
    "proven": "is a proven attacker: it has sandwiches on record",
    "labelled": "is labelled an attacker, with no sandwich on record",
    "linked": "calls the contract of a proven bot, with no sandwich of its own on record",
    "suspected": "is suspected by the model, and not proven",
    "normal": "looks normal to the model",
    "unknown": "is unknown: it has no history to judge by",
}


def describe_training(trained: Trained) -> str:
    stages = {FIRST_STAGE: trained.first_stage, CASCADE: trained.cascade}
    macro = [
        (name, *(f"{getattr(each.metrics, key):.3f}" for key in _MACRO)) for name, each in stages.items()
    ]
    of_attackers = [
        (
            name,
            f"{each.metrics.found:,} of {each.metrics.attackers:,}",
            each.metrics.false_alarms,
            _with_interval(each.metrics.attacker_precision, each.precision_interval),
            _with_interval(each.metrics.attacker_recall, each.recall_interval),
        )
        for name, each in stages.items()
    ]
    held_out = f"Held out: {count(trained.held_out_accounts, 'account')}"
    lines = [
        f"{count(trained.accounts, 'labelled account')} with {count(trained.features, 'feature')}: "
        f"{count(trained.attackers, 'attacker')} from {count(trained.bots, 'bot')}.",
        f"{held_out}, in {trained.folds} folds grouped by bot." if trained.folds > 1 else f"{held_out}.",
        *_caveats(trained.labels_are_derived, trained.simulated),
        "",
        render(("both classes", *_MACRO), macro),
        render(("attackers", "found", "false alarms", "precision (95%)", "recall (95%)"), of_attackers),
    ]
    if (metrics := trained.cascade.metrics).other_bots:
        lines.append(
            f"Of the cascade's false alarms, {metrics.false_alarms_among_bots:,} are among the "
            f"{count(metrics.other_bots, 'sender')} of other bots, and "
            f"{metrics.false_alarms - metrics.false_alarms_among_bots:,} among people."
        )
    if not trained.uses_second_stage:
        lines.append(
            "The second stage did not clearly help in validation, so the model falls back to the first."
        )
        if trained.first_stage != trained.cascade:
            lines.append("Its figures are the first stage's; the cascade's come from folds that kept both.")
    lines.append(
        f"Saved {trained.model}. It suspects accounts from a probability of {trained.threshold:.3g}."
    )
    if not trained.is_in_use:
        lines.append(
            "It is not the store's model in use: choose it with --model, or if named, `gtx cascade use`."
        )
    if trained.snapshot is None:
        lines.append(
            "Having learned from a table, it scores only those: `gtx cascade score --features FILE`."
        )
    return "\n".join(lines)


def describe_evaluation(evaluation: Evaluation) -> str:
    linked, unlinked = (evaluation.repeats.filter(model=model) for model in (CASCADE, WITHOUT_EDGES))
    is_repeated = linked.height > 1

    def figures(row: dict[str, float], keys: tuple[str, ...]) -> list[str]:
        return [f"{row[key]:.3f}" + f" ± {row[f'{key}_sd']:.3f}" * is_repeated for key in keys]

    summary = evaluation.summary().to_dicts()
    macro = [(row["model"], *figures(row, _MACRO), round(row["seconds"], 2)) for row in summary]
    of_attackers = [(row["model"], round(row["attackers"]), *figures(row, _OF_ATTACKERS)) for row in summary]
    alarms = [
        (
            row["model"],
            round(row["other_bots"]),
            round(row["false_alarms_among_bots"], 1),
            round(row["false_alarms"] - row["false_alarms_among_bots"], 1),
        )
        for row in summary
        if evaluation.repeats["other_bots"].sum()
    ]
    return "\n".join(
        [
            *evaluation.notes,
            *_caveats(evaluation.labels_are_derived, evaluation.simulated),
            f"Mean ± standard deviation over {linked.height} repeats." if is_repeated else "One repeat only.",
            "",
            render(("both classes", *_MACRO, "seconds"), macro),
            render(("attackers", "tested", "precision", "recall", "average precision"), of_attackers),
            *[render(("false alarms", "other bots tested", "among those", "among people"), alarms)]
            * bool(alarms),
            _describe_edges(linked, unlinked),
        ]
    )


def describe_explanation(explanation: Explanation) -> str:
    lines = [f"{explanation.address} {_VERDICTS[explanation.verdict]}."]
    if explanation.probability is not None:
        lines.append(
            f"Probability {explanation.probability:.3g} against a threshold of {explanation.threshold:.3g}, "
            f"over blocks {explanation.first_block}–{explanation.last_block}."
        )
        if explanation.via:
            lines.append(
                f"It is a contract, judged by its callers. Below is the main one, {explanation.via}."
            )
        if explanation.used_in_training:
            lines.append(
                "The model saw its label in training, which pulls the probability towards that label."
            )
        if explanation.reasons:
            lines += [
                "",
                f"Why the model {'suspects' if explanation.is_attacker else 'does not suspect'} it:",
            ]
            lines += [f"- {printable(reason)}" for reason in explanation.reasons]
        lines += ["", "What moved the probability from that of a typical normal account:"]
        lines += [_top_rows(explanation.features), _describe_neighbours(explanation)]
    if explanation.sandwiches.height:
        lines += [f"{count(explanation.sandwiches.height, 'sandwich', 'sandwiches')} on record:"]
        lines += [_top_rows(explanation.sandwiches)]
    else:
        lines.append("No sandwich on record in the stored blocks.")
    return "\n".join(lines).rstrip()


def count_verdicts(scores: pl.DataFrame) -> str:
    counts = dict(scores["verdict"].value_counts().rows())
    found = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in _VERDICTS if verdict in counts)
    return f"Scored {count(scores.height, 'account')}: {found}."


def _describe_neighbours(explanation: Explanation) -> str:
    if explanation.neighbours.is_empty():
        return "No other suspected training account is close to it in the graph.\n"
    if explanation.uses_second_stage:
        return f"Other training accounts that the network attended to:\n{_top_rows(explanation.neighbours)}"
    unheard = explanation.neighbours.drop("attention")
    return f"The model uses its first stage only. The nearest suspects in training:\n{_top_rows(unheard)}"


def _describe_edges(linked: pl.DataFrame, unlinked: pl.DataFrame) -> str:
    values = (linked["f1"] - unlinked["f1"]).to_numpy()
    said = f"The edges change macro F1 by {values.mean():+.3f}"
    if len(values) < 2:
        attackers = count(linked["attackers"][0], "attacker")
        return (
            f"{said}, but one repeat with {attackers} is too few to tell that from chance. Raise --repeats."
        )
    # Repeats share most of their training accounts, so the error is widened (Nadeau and Bengio, 2003).
    margin = 2 * values.std(ddof=1) * (1 / len(values) + 1 / 4) ** 0.5
    said += f" ± {margin:.3f}"
    if abs(values.mean()) <= margin:
        return f"{said}: nothing beyond chance."
    with_edges, without = ((rows["found"] - rows["false_alarms"]).to_numpy() for rows in (linked, unlinked))
    if abs((with_edges - without).sum()) < _FEWEST_CHANGES:
        return f"{said}, but they change too few answers to tell that from chance."
    return f"{said}."


def _caveats(labels_are_derived: bool, simulated: bool) -> list[str]:
    derived = "Labels, your own aside, come from the sandwich rule: the figures are agreement with the rule."
    return [derived] * labels_are_derived + ["The chain is simulated, and so are the figures."] * simulated


def _top_rows(frame: pl.DataFrame) -> str:
    table = render(
        frame.columns,
        frame.head(_MOST_ROWS_EXPLAINED).rows(),
        width=width_of(sys.stdout),
        option_for_all="--json",
    )
    more = frame.height - _MOST_ROWS_EXPLAINED
    return f"{table}And {more:,} more; --json has them all.\n" if more > 0 else table


def _with_interval(share: float, interval: tuple[float, float]) -> str:
    return f"{share:.3f} ({interval[0]:.2f}–{interval[1]:.2f})"
