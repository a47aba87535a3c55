"""`help()` on a public name gives its arguments, its result and an example."""

import inspect
import re
from pathlib import Path

import pytest

import cdarel
from cdarel.cdm.classification import Classification

MANUAL = " ".join(
    page.read_text(encoding="utf-8") for page in (Path(__file__).parents[1] / "docs").glob("*.md")
)


def public_callables():
    modules = (
        cdarel,
        cdarel.datasets,
        cdarel.irt,
        cdarel.plots,
        cdarel.reliability,
        cdarel.simulation,
    )
    found = {"Classification": Classification}
    for module in modules:
        for name in getattr(module, "__all__", None) or dir(module):
            thing = getattr(module, name)
            own = hasattr(module, "__all__") or getattr(thing, "__module__", "") == module.__name__
            if callable(thing) and own and re.search(rf"\b{name}\b", MANUAL):
                found[f"{module.__name__}.{name}"] = thing
    for owner, kind in [*found.items()]:
        for name, method in (
            inspect.getmembers(kind, inspect.isroutine) if inspect.isclass(kind) else ()
        ):
            if (getattr(method, "__module__", "") or "").startswith("cdarel") and re.search(
                rf"[`.]{name}\(", MANUAL
            ):
                found[f"{owner}.{name}"] = method
    return found


@pytest.mark.parametrize(
    ("name", "thing"),
    public_callables().items(),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_help_is_complete(name, thing):
    text = inspect.getdoc(thing) or ""
    assert ">>>" in text
    # Of the classes, users construct only a study; the others are results.
    if inspect.isclass(thing) and thing is not cdarel.simulation.Study:
        return
    signature = inspect.signature(thing)
    assert [
        p for p in signature.parameters if p != "self" and not re.search(rf"\b{p}:", text)
    ] == []
    assert inspect.isclass(thing) or signature.return_annotation is None or "Returns:" in text
