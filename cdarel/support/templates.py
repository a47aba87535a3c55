"""The templates of the pages, in which users' text stays text."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def page_templates(package: str, folder: str = "templates") -> Environment:
    return Environment(
        loader=PackageLoader(package, folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
