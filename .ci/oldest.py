"""Prints constraints that hold each dependency to the oldest series that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["dask"], *extras["spss"]]:
    print(re.sub(r"(\[.*\])?>=(.*)", r"==\2.*", requirement))
