"""The methods paragraph of a report, with the works that it cites."""

from cdarel.irt.result import IrtFit
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.formulas.catalogue import ADJUSTED
from cdarel.support.errors import listed
from cdarel.version import __version__

_REFERENCES = {
    "Cui et al., 2012": "Cui, Y., Gierl, M. J., & Chang, H.-H. (2012). Estimating classification "
    "consistency and accuracy for cognitive diagnostic assessment. Journal of Educational "
    "Measurement, 49(1), 19–38.",
    "de la Torre, 2009": "de la Torre, J. (2009). DINA model and parameter estimation: A didactic. "
    "Journal of Educational and Behavioral Statistics, 34(1), 115–130.",
    "de la Torre, 2011": "de la Torre, J. (2011). The generalized DINA model framework. "
    "Psychometrika, 76(2), 179–199.",
    "Guo & Zhang, 2018": "Guo, L., & Zhang, J. (2018). Using the bootstrap to compute reliability "
    "in cognitive diagnostic assessment [in Chinese]. Psychological Exploration, issue 5.",
    "Johnson & Sinharay, 2018": "Johnson, M. S., & Sinharay, S. (2018). Measures of agreement to "
    "assess attribute-level classification accuracy and consistency for cognitive diagnostic "
    "assessments. Journal of Educational Measurement, 55(4), 635–664.",
    "Templin & Bradshaw, 2013": "Templin, J., & Bradshaw, L. (2013). Measuring the reliability of "
    "diagnostic classification model examinee estimates. Journal of Classification, 30(2), "
    "251–275.",
    "Wang et al., 2015": "Wang, W., Song, L., Chen, P., Meng, Y., & Ding, S. (2015). "
    "Attribute-level and pattern-level classification consistency and accuracy indices for "
    "cognitive diagnostic assessment. Journal of Educational Measurement, 52(4), 457–476.",
}


def references(text: str) -> list[str]:
    return [entry for citation, entry in _REFERENCES.items() if citation in text]


def _estimation(prior: str | None) -> str:
    how = "Bayes modal estimation under a weak prior" if prior else "marginal maximum likelihood"
    return f"by {how} with the EM algorithm, in cdarel {__version__}."


def _data_sentences(result: Assessment | IrtFit) -> list[str]:
    fit = result.fit if isinstance(result, Assessment) else result
    sample = fit.sample if isinstance(fit, IrtFit) else fit.data.sample
    cases = {
        "Sampling weights were applied.": sample.weights is not None,
        "Missing answers were left out of the likelihood.": fit.responses.values.min() < 0,
        "Estimation stopped before it had converged.": not fit.converged,
    }
    return [sentence for sentence, holds in cases.items() if holds]


def diagnostic_methods(result: Assessment) -> str:
    fit, estimates = result.fit, result.estimates
    settings, source = fit.calibration.settings, "2009" if fit.name == "dina" else "2011"
    sentences = [
        f"The answers of {fit.n_examinees:,} examinees to {fit.n_items:,} items were fitted with "
        f"the {fit.calibration.rule_title} model (de la Torre, {source}) "
        f"{_estimation(settings.prior)}",
        *_data_sentences(result),
    ]
    if settings.monotone:
        sentences.append("Gaining an attribute was not allowed to lower the chance of success.")
    if settings.hierarchy:
        links = listed((f"{first} for {then}" for first, then in settings.hierarchy), 100)
        sentences.append(f"These prerequisites were imposed: {links}.")
    elif settings.structure != "free":
        given = " given one normal ability" * (settings.structure == "higher_order")
        sentences.append(f"The attributes were taken to be independent{given}.")
    sentences += [
        f"Examinees were classified by {result.rule}.",
        "We report classification accuracy and consistency (Wang et al., 2015), test–retest "
        "agreement (Cui et al., 2012, estimated as in Johnson & Sinharay, 2018), tetrachoric "
        "reliability (Templin & Bradshaw, 2013), and cdarel's reconstruction of the bootstrap "
        "indices ARC, ARM, PRC and PRM (Guo & Zhang, 2018).",
    ]
    if result.leading == ADJUSTED:
        sentences.append(
            "Accuracy and retest agreement were adjusted for optimism by a parametric bootstrap "
            f"with {result.replicates:,} refits, which also gave their 95% intervals."
        )
    if result.replicates:
        units = (
            f"the {len(estimates.data.clusters.names):,} clusters"
            if estimates.data.clusters
            else "examinees"
        )
        which = "The other" if result.leading == ADJUSTED else "The 95%"
        sentences.append(
            f"{which} intervals come from {result.replicates:,} refits to resamples of {units} "
            f"(seed {estimates.request.seed})."
        )
    return " ".join(sentences)


def irt_methods(fit: IrtFit) -> str:
    opening = (
        f"The answers of {fit.n_examinees:,} examinees to {fit.n_items:,} items were fitted with "
        f"the {fit.title.split()[0]} model (D = {fit.D:g}) {_estimation(fit.prior)}"
    )
    closing = (
        f"A normal ability was integrated over {len(fit.nodes)} nodes, and each examinee's ability "
        "was estimated by its posterior mean (EAP)."
    )
    return " ".join([opening, *_data_sentences(fit), closing])
