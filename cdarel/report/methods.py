"""A report's methods, worded to go into a technical manual as they are."""

from collections import Counter

import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import MODEL_TITLES
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.sample import Sample
from cdarel.estimation.auto import MAX_LOSS, MIN_EXAMINEES_PER_PARAMETER
from cdarel.inputs import Responses
from cdarel.irt.curves import TITLES
from cdarel.irt.result import IrtFit
from cdarel.programmes.result import Transitions
from cdarel.programmes.retest import Agreement
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.formulas.rehearsal import examinees_for
from cdarel.report.gathering import Evidence
from cdarel.support.errors import listed
from cdarel.version import __version__

_SOURCES = {
    "dina": "Haertel, 1989; Junker & Sijtsma, 2001",
    "dino": "Templin & Henson, 2006",
    "gdina": "de la Torre, 2011",
    "lcdm": "Henson et al., 2009",
    "acdm": "de la Torre, 2011",
    "llm": "Maris, 1999",
    "rrum": "Hartz, 2002",
    "rasch": "Rasch, 1960",
    "1pl": "Rasch, 1960",
    "2pl": "Birnbaum, 1968",
    "3pl": "Birnbaum, 1968",
}
_FLEXIBLE = (
    "a latent class model in which each item has an unknown rule, from DINA to G-DINA "
    "(de la Torre, 2011), the items' parameters have a common prior that is learned from the test, "
    "and the class probabilities are shrunk towards those of one general ability"
)
_JUDGE = (
    "cdarel's judge. That is a Bayesian model in which skills are continuous, each item has an "
    "unknown rule, from DINA to G-DINA (de la Torre, 2011), and each examinee a residual ability"
)
_UNLISTED = (
    "The attributes were taken to be independent given one normal ability "
    "(de la Torre & Douglas, 2004), and the posterior probabilities were approximated by belief "
    "propagation. Indices that need two sittings or the whole profile were estimated on "
    "{:,} examinees simulated from the model."
)
_DECISIONS = {
    "map": "the profile with the highest posterior probability (MAP; Huebner & Wang, 2011)",
    "mle": "the profile with the highest likelihood (MLE; Huebner & Wang, 2011)",
    "eap": "each attribute whose posterior probability exceeded {} (EAP; Huebner & Wang, 2011)",
}


def of_diagnoses(evidence: Evidence) -> list[str]:
    result = evidence.result
    paragraphs = [
        _model(result.fit) + _decisions(result),
        _reliability(result),
        _checks(evidence) + _comparisons(result),
    ]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def of_abilities(fit: IrtFit, decisions: pd.Series | None) -> list[str]:
    sentences = [
        *_sample(fit.responses, fit._sample),
        f"The {TITLES[fit.name]} model ({_SOURCES[fit.name]}), with D = {fit.D:g} and a normal "
        f"ability, {_estimation(fit.prior, fit.converged)}",
        "Abilities were estimated by their posterior means (EAP; Bock & Mislevy, 1982).",
        "Their marginal reliability was corrected for the optimism of a finite sample, and "
        "withheld if its standard error exceeded 0.03 or the sample was too small to correct it.",
        "Coefficient α (Cronbach, 1951) is for the items that each examinee answered.",
    ]
    if decisions is not None:
        sentences.append(f"Examinees with an EAP of at least {decisions.name:g} passed.")
    return [" ".join(sentences)]


def of_sittings(result: Transitions | Agreement) -> list[str]:
    if isinstance(result, Agreement):
        sentences = [
            f"The diagnoses of {result.n_examinees:,} examinees in two sittings were compared in "
            f"cdarel {__version__}, by the share that agree, with Wilson's 95% interval, and by "
            "Cohen's κ, with a 95% interval from the delta method."
        ]
        if result.table["predicted"].notna().any():
            sentences.append(
                "The agreement was predicted from the first sitting alone, by simulating retests "
                f"under the posterior of {_JUDGE}."
            )
        return [" ".join(sentences)]
    analysis, calibration = result._analysis, result.model.calibration
    source = f" ({_SOURCES[result.name]})" if result.name in _SOURCES else ""
    cases = {
        "No examinee was allowed to lose an attribute.": not analysis.forgetting,
        "Sampling weights were applied.": analysis.sittings.paired.sample.weights is not None,
        "The reliability of transitions and gains on new examinees was estimated by simulation "
        f"under the posterior of {_JUDGE}.": analysis.replicates,
    }
    sentences = [
        f"The answers of {result.n_examinees:,} examinees to {result.n_items:,} items in two "
        f"sittings were analysed in cdarel {__version__} with a transition diagnostic "
        "classification model (Madison & Bradshaw, 2018), in which every pair of profiles has its "
        f"own share. Items followed the {calibration.rule_title} model{source}, and a repeated "
        "item had the same parameters in both sittings unless it was set free.",
        *_design(calibration),
        *(sentence for sentence, holds in cases.items() if holds),
    ]
    return [" ".join(sentences)]


def _sample(responses: Responses, sample: Sample) -> list[str]:
    sentences = [
        f"The answers of {sample.size:,} examinees to {len(responses.items):,} items were analysed "
        f"in cdarel {__version__}{', with sampling weights' * (sample.weights is not None)}."
    ]
    answered = (responses.values[sample.rows] >= 0).sum(axis=1)
    if answered.min() < len(responses.items):
        sentences.append(
            f"An examinee answered {sample.counts @ answered / sample.size:,.1f} items on average; "
            "missing answers were left out of the likelihood."
        )
    return sentences


def _estimation(prior: str | None, converged: bool) -> str:
    how = "its posterior mode under a weak prior" if prior else "marginal maximum likelihood"
    stopped = ", which stopped before it had converged" * (not converged)
    return f"was estimated by {how} with the EM algorithm (Bock & Aitkin, 1981){stopped}."


def _model(fit: Fit) -> list[str]:
    calibration, sentences = fit.calibration, _sample(fit.responses, fit.data.sample)
    if fit._is_fixed:
        source = f" ({_SOURCES[fit.name]})" if fit.name in _SOURCES else ""
        sentences.append(
            f"They were diagnosed with a fixed, earlier calibration of the "
            f"{calibration.rule_title} model{source}. For their mastery rates and for the "
            "reliability of those diagnoses, their own profile shares were estimated."
        )
        if fit._padded_data:
            sentences.append(
                "Since they were few, the judgement of that reliability also drew on answers "
                "simulated from the calibration."
            )
        return sentences + _design(calibration)
    if _weighed_dina(calibration):
        sentences.append(
            f"The DINA model ({_SOURCES['dina']}) was to be used only if there were "
            f"{MIN_EXAMINEES_PER_PARAMETER} examinees for each of its parameters, and if, under "
            f"cdarel's flexible model, it lost at most {MAX_LOSS:g} in whole-profile accuracy."
        )
    sentences += _shrunk(fit) if fit.name == "flexible" else _maximised(fit)
    if anchors := calibration.anchors:
        sentences.append(f"As anchors, {len(anchors):,} of the items kept their earlier values.")
    if shares := calibration.group_shares:
        sentences.append(
            f"Each of {len(shares)} groups had its own profile shares, and the diagnoses used the "
            "pooled ones."
        )
    return sentences + _design(calibration)


def _weighed_dina(calibration: Calibration) -> bool:
    """With many attributes, `auto` fits one model and weighs nothing."""
    choice = calibration.estimation.choice
    return bool(choice and choice.dina)


def _design(calibration: Calibration) -> list[str]:
    layout, links = calibration.layout, calibration.settings.hierarchy
    cases = {
        "Partial credit followed the sequential model, in which each step of an item is tried "
        "only after the one before (Ma & de la Torre, 2016).": layout.ladders.graded,
        "Attributes had ordered levels, and each item asked for a level "
        "(Chen & de la Torre, 2013).": layout.space.has_levels,
        "Profiles had to respect these prerequisites (Templin & Bradshaw, 2014): "
        f"{listed((f'{first} for {then}' for first, then in links), 100)}.": links,
    }
    return [sentence for sentence, holds in cases.items() if holds]


def _maximised(fit: Fit) -> list[str]:
    settings, rules = fit.calibration.settings, Counter(fit.calibration.settings.rules)
    model = f"The {MODEL_TITLES[fit.name]} model ({_SOURCES.get(fit.name)})"
    if len(rules) > 1:
        each = (f"{MODEL_TITLES[rule]} ({_SOURCES[rule]}) for {n}" for rule, n in rules.items())
        model = f"A model with {listed(each)} of the items"
    elif _weighed_dina(fit.calibration):
        model = "DINA"
    cases = {
        "Gaining an attribute was not allowed to lower the chance of success.": settings.monotone,
        "The attributes were taken to be independent.": settings.structure == "independent",
        "The attributes were taken to be independent given one normal ability "
        "(de la Torre & Douglas, 2004).": settings.structure == "higher_order",
    }
    estimation = f"{model} {_estimation(settings.prior, fit.converged)}"
    return [estimation, *(sentence for sentence, holds in cases.items() if holds)]


def _shrunk(fit: Fit) -> list[str]:
    stopped = "" if fit.converged else ", which stopped before it had converged"
    sentences = [
        f"The flexible model is {_FLEXIBLE}.",
        "It was estimated with the EM algorithm (Bock & Aitkin, 1981), taking posterior means in "
        f"each M-step{stopped}.",
    ]
    classifier = fit.calibration.classifier
    if isinstance(classifier, Network):
        sentences.append(_UNLISTED.format(examinees_for(classifier)))
    return sentences


def _decisions(result: Assessment) -> list[str]:
    rule = result.estimates.request.rule
    given = _DECISIONS[rule.name].format(str(rule).removeprefix("EAP above "))
    ties = " A tie went to the profile with the fewest attributes." * bool(result.tie_index)
    return [f"Each examinee was given {given}.{ties}"]


def _reliability(result: Assessment) -> list[str]:
    estimates, sentences = result.estimates, []
    names = {*result.attributes.columns, *result.pattern.index}
    if estimates.judgement:
        sentences.append(
            "Accuracy and retest agreement on new examinees were estimated without taking the "
            f"fitted model as true, under the posterior of {_JUDGE}. From "
            f"each of {len(estimates.judgement.posterior.worlds)} posterior draws, in which "
            "entries of the Q-matrix were allowed to be wrong, new examinees "
            "were simulated, given the same items twice and classified as the real ones were; "
            "the spread over the draws gave the 95% intervals. As a check, each real examinee "
            "was diagnosed from two halves of the test, balanced on the Q-matrix."
        )
    indices = {
        "accuracy": "classification accuracy and consistency (Wang et al., 2015)",
        "retest": "test–retest agreement (Cui et al., 2012, as estimated in Johnson & Sinharay, "
        "2018)",
        "tetrachoric": "tetrachoric reliability (Templin & Bradshaw, 2013)",
        "parallel_forms": "the reliability of the mastery probabilities (Johnson & Sinharay, 2020)",
        "accuracy_kreitchmann": "accuracy over resampled calibrations (Kreitchmann et al., 2022)",
        "prc": "cdarel's reconstruction of the bootstrap indices (Guo & Zhang, 2018)",
    }
    reported = listed(text for name, text in indices.items() if name in names)
    sentences.append(f"Taking the fitted model as true, we report {reported}.")
    if result.replicates and (survey := estimates.data.replicates):
        sentences.append(f"Their 95% intervals allow for the survey's design, by {survey.title}.")
    elif "accuracy_kreitchmann" in names:
        clusters = estimates.data.clusters
        units = f"the {len(clusters.names):,} clusters" if clusters else "the examinees"
        if estimates.resample_size < estimates.data.size:
            units = f"{estimates.resample_size:,} examinees, rescaled to the size of the sample"
        sentences.append(
            f"Their 95% intervals come from refits to bootstrap resamples of {units} "
            f"(seed {estimates.request.seed})."
        )
    return sentences


def _checks(evidence: Evidence) -> list[str]:
    checks = evidence.checks
    listed_profiles = evidence.result.fit.calibration.layout.space.is_listed
    ran = {
        "the M2 statistic (Maydeu-Olivares & Joe, 2006)": checks.m2,
        "the standardised root mean square residual (Maydeu-Olivares, 2013)": checks.srmsr,
        "the proportion of variance that each row of the Q-matrix accounts for "
        "(de la Torre & Chiu, 2016)": checks.suggestions if listed_profiles else None,
        "AIC and BIC against the two-parameter logistic model (Birnbaum, 1968)": (
            evidence.one_ability
        ),
    }
    names = listed(name for name, outcome in ran.items() if outcome is not None)
    persons = (
        "Person fit was judged by the standardised log-likelihood lz (Drasgow et al., 1985), "
        "against its distribution among simulated examinees."
    )
    return [f"The model was checked by {names}."] * bool(names) + [persons]


def _comparisons(result: Assessment) -> list[str]:
    cases = {
        "Differential item functioning between the groups (Hou et al., 2014) was sought by score "
        "tests, with purified anchors and Holm's correction, and the groups were compared with "
        "the flagged items freed.": result.estimates.groups,
        "The fixed items were checked for drift by score tests, with purified anchors and "
        "Holm's correction.": result.estimates.drift,
    }
    return [sentence for sentence, holds in cases.items() if holds]
