"""What the user asks of a fit, validated."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.layout_kernels import ALL, ANY, WHICH
from cdarel.cdm.profiles import Hierarchy, read_hierarchy
from cdarel.engine.em import Stopping
from cdarel.engine.regression import IDENTITY, LOG, LOGIT
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError, check_between, check_choice, check_count, listed

# How each rule groups profiles into cells, and links its parameters to them.
RULES = {
    "dina": (ALL, SATURATED),
    "dino": (ANY, SATURATED),
    "gdina": (WHICH, SATURATED),
    "lcdm": (WHICH, SATURATED),
    "acdm": (WHICH, IDENTITY),
    "llm": (WHICH, LOGIT),
    "rrum": (WHICH, LOG),
}
STRUCTURES = ("free", "independent", "higher_order")
DEFAULT_TOL = 1e-6
DEFAULT_MAX_ITER = 5000

ModelChoice = str | Sequence[str] | Mapping[str, str]


class Settings(NamedTuple):
    rules: tuple[str, ...]  # by item, in the Q-matrix's order
    structure: str
    hierarchy: Hierarchy
    prior: str | None
    monotone: bool
    stopping: Stopping
    starts: int
    seed: int

    @property
    def name(self) -> str:
        return self.rules[0] if len(set(self.rules)) == 1 else "mixed"


def read_settings(
    qmatrix: QMatrix,
    model: ModelChoice = "dina",
    structure: str = "free",
    hierarchy: object = None,
    prior: str | None = None,
    monotone: bool = True,
    tol: float = DEFAULT_TOL,
    max_iter: int = DEFAULT_MAX_ITER,
    accelerate: bool = True,
    starts: int = 1,
    seed: int = 0,
) -> Settings:
    structure = check_choice("structure", str(structure).replace("-", "_"), STRUCTURES)
    pairs = read_hierarchy(hierarchy, qmatrix.attributes)
    if pairs and structure != "free":
        raise CdarelError(f"A hierarchy contradicts the {structure} structure. Choose one of them.")
    if structure == "higher_order" and len(qmatrix.attributes) < 3:
        raise CdarelError("A higher-order structure needs at least 3 attributes to be identified.")
    stopping = Stopping(
        check_between("tol", tol, 0, 1),
        check_count("max_iter", max_iter, least=1),
        _flag("accelerate", accelerate),
    )
    return Settings(
        _read_rules(model, qmatrix.items),
        structure,
        pairs,
        None if prior is None else check_choice("prior", prior, ["weak"]),
        _flag("monotone", monotone),
        stopping,
        check_count("starts", starts, least=1),
        check_count("seed", seed),
    )


def _flag(what: str, value: object) -> bool:
    if value not in (True, False):
        raise CdarelError(f"{what} must be true or false, not {value!r}.")
    return bool(value)


def _rule(name: object) -> str:
    return check_choice("model", str(name).lower().replace("-", ""), RULES)


def _read_rules(model: Any, items: Sequence[str]) -> tuple[str, ...]:
    if isinstance(model, str) or not hasattr(model, "__len__"):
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
