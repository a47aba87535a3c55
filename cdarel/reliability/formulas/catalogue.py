"""The indices in the order of display, with what each means."""

_TABLE_STATISTICS = {
    "kappa": "Cohen's κ",
    "youden": "Youden's J",
    "lambda": "Goodman and Kruskal's λ",
    "tetrachoric": "The tetrachoric correlation",
    "tpr": "The true positive rate",
    "tnr": "The true negative rate",
}
_TABLES = {"accuracy": "true state by diagnosis", "retest": "first diagnosis by second"}

MEANINGS = {
    "accuracy_adjusted": "How often the diagnosis of a new examinee is right, allowing for the "
    "size of the sample and for the model being wrong.",
    "retest_adjusted": "How often a new examinee gets the same diagnosis twice from the same "
    "items, with the same allowance.",
    "sensitivity_adjusted": "How often a new examinee who has the attribute is diagnosed as "
    "having it, with the same allowance.",
    "specificity_adjusted": "How often a new examinee who lacks the attribute is diagnosed as "
    "lacking it, with the same allowance.",
    "tetrachoric": "The tetrachoric correlation between two draws from an examinee's posterior.",
    "consistency": "How often two draws from an examinee's posterior agree.",
    "arc": "The correlation between the mastery probability and a draw from the posterior.",
    "arm": "The bootstrap form of attribute consistency.",
    "prc": "The correlation between two profiles drawn from the posterior.",
    "prm": "The bootstrap form of pattern consistency.",
    "accuracy": "How often the diagnosis is right if the fitted parameters are true. It flatters "
    "a small sample.",
    "retest": "How often two sittings of the same items, scored by this calibration, give the "
    "same diagnosis, if the fitted parameters are true.",
    "retest_refit": "How often two sittings of the same items give the same diagnosis when the "
    "model is fitted anew each time.",
    "undetermined": "The share of examinees whose answers leave a tie, which a fixed rule breaks. "
    "They raise retest agreement for no good reason.",
    "accuracy_kreitchmann": "Accuracy with the posteriors averaged over refits to resampled "
    "examinees.",
    "squared_biserial": "The share of the variance in mastery that the answers explain.",
    "parallel_forms": "The correlation between the mastery probabilities from two sittings.",
    "information": "The mutual information between mastery and the answers, on a scale that ends "
    "at 0.75.",
    **{
        f"{table}_{name}": f"{title} in the table of {axes}."
        for table, axes in _TABLES.items()
        for name, title in _TABLE_STATISTICS.items()
    },
    "mastery_rate": "The estimated share of examinees who have the attribute.",
    "mean_level": "The estimated mean of the examinees' levels.",
}

ADJUSTED = ("accuracy_adjusted", "retest_adjusted")
JUDGED = (*ADJUSTED, "sensitivity_adjusted", "specificity_adjusted")
PLAIN = ("accuracy", "retest")
PAPERS = ("tetrachoric", "consistency", "arc", "arm", "prc", "prm")


def in_order(names: list[str]) -> list[str]:
    """Built-in indices in the order above, then the user's own."""
    return [name for name in MEANINGS if name in names] + [n for n in names if n not in MEANINGS]
