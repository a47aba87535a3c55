"""What the figures of two sittings mean, and what their reader should be told."""

from cdarel.cdm.groups.findings import flagged_items, whole_test_shift
from cdarel.cdm.groups.item_tests import ItemTests
from cdarel.programmes.estimating import Analysis
from cdarel.support.errors import listed

MEANINGS = {
    "before": "The share of masters at the first sitting, or the mean level. For the whole "
    "profile it is the sum over the attributes.",
    "after": "The same at the second sitting.",
    "gain": "After less before.",
    "learning": "The share of those who could move up who did.",
    "forgetting": "The share of those who could move down who did.",
    "01": "Like 00, 10 and 11: the share with the first digit's state before, and the second's "
    "after.",
    "accuracy_adjusted": "How often a new examinee's diagnosed transition is right, allowing for "
    "the sample and for misfit.",
    "retest_adjusted": "How often it would be the same if both sittings were repeated.",
    "gain_reliability_adjusted": "The squared correlation between an examinee's estimated and "
    "true gain, with the same allowances.",
    "accuracy": "The mean probability of the diagnosed transition, if the fitted model is true.",
    "kappa": "Cohen's κ between the true and the diagnosed transition, likewise.",
    "squared_biserial": "The share of the variance in having a transition that the answers "
    "explain, as a mean over the transitions; the weighted form weights them by their shares.",
    "information": "The same mean of the mutual information, on a scale that ends at 0.75.",
    "gain_reliability": "The share of the variance in gains that the answers explain, if the "
    "fitted model is true.",
}


def notices_of(analysis: Analysis, tests: ItemTests) -> list[str]:
    estimation, layout = analysis.base.estimation, analysis.base.layout
    notices = [*analysis.sittings.notices, *analysis.doubts(), *estimation.remarks]
    _, early, late = analysis.sittings.attendance()
    if early or late:
        notices.append(
            f"{early:,} examinees sat only the first test, and {late:,} only the second. They "
            "count in the rates, as if absence depended on nothing but the other sitting's "
            "answers. They are not in the reliability."
        )
    if analysis.crowded:
        notices.append(
            f"The {analysis.permitted.sum():,} pairs of profiles are too many for a free share "
            "each, so the shares are drawn towards attributes that change independently."
        )
    if layout.inseparable:
        notices.append(
            f"The Q-matrix cannot separate {listed(layout.inseparable, 16)} in some profiles, "
            "so their rates and transitions rest in part on an even split."
        )
    if items := flagged_items(tests, ("easier the second time", "harder the second time")):
        notices.append(
            f"Repeated items that changed between the sittings: {items}. They distort the "
            "gains while they are tied: run again with these items free."
        )
    notices += whole_test_shift(tests, ("the first sitting", "the second"))
    if analysis.replicates and (survey := analysis.sittings.paired.replicates):
        notices.append(f"The intervals allow for the survey's design, by {survey.title}.")
    return notices
