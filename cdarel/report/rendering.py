"""The templates, in which users' text stays text."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment

from cdarel.report.views.table import p_value, share
from cdarel.support.display import cell_text
from cdarel.support.templates import page_templates
from cdarel.version import __version__


@cache
def _templates() -> Environment:
    templates = page_templates("cdarel.report")
    templates.filters.update(cell=cell_text, share=share, p_value=p_value, along=_along)
    templates.filters.update(words=re.compile(r"(?<=_)").split)
    return templates


def _along(place: float) -> str:
    """A place between 0 and 1, in a drawing of any width."""
    return f"{100 * place:.1f}%"


def render(template: str, **context: Any) -> str:
    return _templates().get_template(template).render(version=__version__, **context)
