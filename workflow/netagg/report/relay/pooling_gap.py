"""From which round a table's network is as good as the pooled model, to within the tolerance."""

import numpy as np

from netagg.relay.theory.audit import TOLERANCE
from netagg.report.relay.comparison_case import CaseComparison, settled_from
from netagg.report.relay.score_words import size
from netagg.report.runs import share, span, whole
from netagg.words import counted


def _near(case: CaseComparison, least: float) -> str:
    """Words for an excess of at most the tolerance, where the `least` one meant may be well below 0.

    Held-out excess scatters about 0, but any training excess below 0 is a real gain on the pooled model.
    """
    if least < -(case.tolerance if case.held_out else TOLERANCE):
        return f"at most {case.tolerance:.3g} above the pooled model's {case.loss_name}"
    return f"within {case.tolerance:.3g} of the pooled model's {case.loss_name}"


def gap_to_pooling(case: CaseComparison) -> str:
    if case.rounds.empty and not case.held_out:
        return ""
    network_is = f"On {'the held-out' if case.held_out else 'the training'} rows the network is"
    if not case.alike:
        return f"{network_is} {_run_by_run(case)}"
    if case.splits == 1:
        return f"{network_is} {_on_average(case)}"
    return (
        f"{network_is} on average {_on_average(case)} {case.split_noun.capitalize()} by {case.split_noun}, "
        f"the excess ends at {case.tolerance:.3g} "
        f"or less in {share(case.ends_within, case.splits, f'{case.split_noun}s')}."
    )


def _run_by_run(case: CaseComparison) -> str:
    near = _near(case, case.final_excess.min())
    rounds = [first for _, excess in case.rounds.items() if (first := settled_from(excess, case.tolerance))]
    since = f", from round {span(np.array(rounds), whole)}" if rounds else ""
    return (
        f"{near} at the end of {share(case.ends_within, case.splits)}{since}. Its excess is "
        f"{span(case.final_excess, '{:.2g}'.format)} in runs whose networks or features differ."
    )


def _on_average(case: CaseComparison) -> str:
    if case.rounds.empty:
        excess = case.network["excess"]
        return f"{'' if excess <= case.tolerance else 'not '}{_near(case, excess)}."
    if (first := case.round_within) is None:
        near = _near(case, 0)
        return f"not {near} after {counted(len(case.rounds), 'round')}."
    least = case.rounds.loc[first:].mean(axis="columns").min()
    if not case.held_out:
        return f"{_near(case, least)} from round {first:.0f}."
    network, surely = case.of_kind("network"), case.round_surely_within
    rounds = np.ceil(network["round"])
    sent = "".join(f", with {size(count)} sent by then" for count in network["bytes_sent"][rounds == first])
    if surely is None:
        interval = "though the interval allows a larger gap"
    else:
        least = min(least, network["excess_low"][rounds >= surely].min())
        interval = f"and the whole interval from round {surely:.0f}"
    if surely == first:
        interval = "and so is the whole interval"
    return f"{_near(case, least)} from round {first:.0f}{sent}, {interval}."
