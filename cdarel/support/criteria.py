"""Information criteria, for every kind of model."""

import math


def aic(loglik: float, parameters: int) -> float:
    return 2 * parameters - 2 * loglik


def bic(loglik: float, parameters: int, examinees: int) -> float:
    return math.log(examinees) * parameters - 2 * loglik
