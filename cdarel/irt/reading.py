"""Reading answers for models that know only right and wrong."""

from typing import Any, cast

from cdarel.inputs import ReadOptions, Responses, read_responses
from cdarel.inputs.options import check_options
from cdarel.support.errors import CdarelError, check_flag

_NO_PARTIAL_CREDIT = (
    "The IRT models take only right and wrong answers, not partial credit. Cut the scores with "
    "pass_mark='100%' (--pass-mark 100% in the command), or fit a diagnostic model."
)


def read_answers(source: Any, items: Any = None, **options: Any) -> Responses:
    if check_flag("graded", options.pop("graded", False)):
        raise CdarelError(_NO_PARTIAL_CREDIT)
    counts = {name: options.pop(name, None) for name in ("weights", "frequencies")}
    check_options(cast(ReadOptions, options))
    return read_responses(source, items, **counts, **options)


def right_or_wrong(responses: Responses) -> Responses:
    """For answers that were read for a diagnostic model."""
    if responses.values.max() > 1:
        raise CdarelError(_NO_PARTIAL_CREDIT)
    return responses
