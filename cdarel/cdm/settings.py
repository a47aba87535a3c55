"""What the user asks of a fit, validated."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pandas.api.types import is_list_like

from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.layout_kernels import ALL, ANY, WHICH
from cdarel.cdm.profiles import Hierarchy, read_hierarchy
from cdarel.engine.em import Stopping
from cdarel.engine.regression import IDENTITY, LOG, LOGIT
from cdarel.inputs import QMatrix
from cdarel.support.errors import (
    CdarelError,
    check_between,
    check_choice,
    check_count,
    check_flag,
    listed,
)

# How each rule groups profiles into cells, and links its parameters to them.
RULES = {
    "dina": (ALL, SATURATED),
    "dino": (ANY, SATURATED),
    "gdina": (WHICH, SATURATED),
    "lcdm": (WHICH, SATURATED),
    "acdm": (WHICH, IDENTITY),
    "llm": (WHICH, LOGIT),
    "rrum": (WHICH, LOG),
    "flexible": (WHICH, SATURATED),
    "auto": (WHICH, SATURATED),
}
MODEL_TITLES = {
    "dina": "DINA", "dino": "DINO", "gdina": "G-DINA", "lcdm": "LCDM", "acdm": "A-CDM",
    "llm": "LLM", "rrum": "R-RUM", "mixed": "Mixed", "flexible": "Flexible",
}  # fmt: skip
STRUCTURES = ("free", "independent", "higher_order")
MOST_ITERATIONS = 10**7
MOST_STARTS = 10_000

ModelChoice = str | Sequence[str] | Mapping[str, str]


class Settings(NamedTuple):
    """The one place of the defaults."""

    rules: tuple[str, ...] = ()  # by item, in the Q-matrix's order
    structure: str = "free"
    hierarchy: Hierarchy = ()
    prior: str | None = None
    monotone: bool = True
    tol: float = 1e-6
    max_iter: int = 5000
    accelerate: bool = True
    starts: int | None = None  # None: as many as the data need
    seed: int = 0

    @property
    def name(self) -> str:
        return self.rules[0] if len(set(self.rules)) == 1 else "mixed"

    @property
    def beyond_flexible(self) -> list[str]:
        """The options that are set, among those that the flexible model lacks."""
        names = "structure", "prior", "monotone"
        return [name for name in names if getattr(self, name) != getattr(DEFAULTS, name)]

    def with_rule(self, rule: str) -> "Settings":
        """The same for every item."""
        return self._replace(rules=(rule,) * len(self.rules))

    def as_flexible(self) -> "Settings":
        """The flexible model, with those of the options that it takes."""
        defaults = {name: getattr(DEFAULTS, name) for name in self.beyond_flexible}
        return self.with_rule("flexible")._replace(**defaults)

    @property
    def stopping(self) -> Stopping:
        return Stopping(self.tol, self.max_iter, self.accelerate, on_level_ground=False)


DEFAULTS = Settings()


def read_settings(qmatrix: QMatrix, model: ModelChoice = "dina", **choices: Any) -> Settings:
    """`choices` are the fields of `Settings`, as a user gives them."""
    for name in choices.keys() - Settings._fields[1:]:
        check_choice("option", name, Settings._fields[1:])
    asked = Settings(**choices)
    structure = check_choice("structure", str(asked.structure).replace("-", "_"), STRUCTURES)
    pairs = read_hierarchy(asked.hierarchy, qmatrix.attributes)
    if pairs and structure != "free":
        raise CdarelError(f"A hierarchy contradicts the {structure} structure. Choose one of them.")
    if structure != "free" and qmatrix.values.max() > 1:
        raise CdarelError(f"Attributes with levels need the free structure, not the {structure}.")
    if structure == "higher_order" and len(qmatrix.attributes) < 3:
        raise CdarelError("A higher-order structure needs at least 3 attributes to be identified.")
    rules = _read_rules(model, qmatrix.items)
    if len(set(rules)) > 1 and (whole := {"flexible", "auto"} & set(rules)):
        raise CdarelError(f"The model {min(whole)} is for a whole test, not for single items.")
    if rules[0] == "flexible" and (structure != "free" or asked.prior or not asked.monotone):
        raise CdarelError(
            "The flexible model has its own structure and priors, and is always monotone. Leave "
            "out structure, prior and monotone, or choose another model."
        )
    return Settings(
        rules,
        structure,
        pairs,
        None if asked.prior is None else check_choice("prior", asked.prior, ["weak"]),
        check_flag("monotone", asked.monotone),
        check_between("tol", asked.tol, 0, 1),
        check_count("max_iter", asked.max_iter, 1, MOST_ITERATIONS),
        check_flag("accelerate", asked.accelerate),
        None if asked.starts is None else check_count("starts", asked.starts, 1, MOST_STARTS),
        check_count("seed", asked.seed),
    )


def _rule(name: object) -> str:
    return check_choice("model", str(name).lower().replace("-", ""), RULES)


def _read_rules(model: Any, items: Sequence[str]) -> tuple[str, ...]:
    if not (is_list_like(model) and hasattr(model, "__len__")):
        return (_rule(model),) * len(items)
    if hasattr(model, "items"):
        by_item = {str(item): rule for item, rule in model.items()}
        for item in by_item.keys() - set(items):
            check_choice("item among the models", item, items)
        if absent := [item for item in items if item not in by_item]:
            raise CdarelError(f"No model is given for {listed(absent)}.")
        model = [by_item[item] for item in items]
    if len(model) != len(items):
        raise CdarelError(f"Found {len(model)} models for {len(items)} items. Give one per item.")
    return tuple(map(_rule, model))
