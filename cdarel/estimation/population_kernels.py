"""The flexible model's M-step for the population: a Dirichlet around a one-factor probit.

At the general ability θ, someone who has an attribute's prerequisites masters it with the
probability Φ((centre + loading × θ) / √(1 − loading²)). EM works on Fisher's z of the loading.
"""

import math
from typing import NamedTuple

import numpy as np

from cdarel.engine.gamma import log_rising
from cdarel.engine.jit import always_inlined, nonallocating, subkernel
from cdarel.engine.simd import keep_loops_rolled
from cdarel.support.typing import Floats, Integers

# The priors. Over the attributes, centres and z are normal, each around a mean that is normal too.
MEAN_CENTRE_SD = 0.35
CENTRE_SD = 0.5
USUAL_Z = 1.0
MEAN_Z_SD = 0.4
Z_SD = 0.15
# The Dirichlet's concentration is log-normal, on this grid of pseudo-examinees for each class.
_DEVIATES = np.arange(-3, 2.1, 0.5)
_CONCENTRATIONS = np.exp(2.3 + 2 * _DEVIATES)

# Keeps the probit's information finite, and every permitted profile possible.
_MIN_RATE = 1e-6
_MIN_PROBABILITY = 1e-100


class Population(NamedTuple):
    """A bit is an attribute, or one of its levels. A point is a value of the general ability."""

    points: Floats
    point_weights: Floats
    class_of: Integers  # by profile; empty where the profiles are not listed
    states: Integers  # bits × profiles, int8: 1 mastered, 0 not, −1 a prerequisite is lacking
    # Bits × points: the expected examinees. Without a list of profiles, the E-step fills them.
    masters: Floats
    nonmasters: Floats
    # As the last M-step left them:
    smooth: Floats  # by profile: its probability under the probit
    shrinkage: Floats  # one number: the probit's weight in the class probabilities


@always_inlined
def _mastery_rate(deviate: float) -> float:
    rate = math.erfc(-deviate / math.sqrt(2)) / 2
    return min(max(rate, _MIN_RATE), 1 - _MIN_RATE)


@nonallocating
def _fill_joint(population: Population, centres: Floats, zs: Floats, joint: Floats) -> None:
    """Points × profiles under the probit, and their sums over the points as `smooth`."""
    smooth = population.smooth
    for point in range(len(joint)):
        for profile in range(len(smooth)):
            joint[point, profile] = population.point_weights[point]
    for bit in range(len(centres)):
        intercept = centres[bit] * math.cosh(zs[bit])
        slope = math.sinh(zs[bit])
        states = population.states[bit]
        for point in range(len(joint)):
            rate = _mastery_rate(intercept + slope * population.points[point])
            row = joint[point]
            for profile in range(len(row)):
                state = states[profile]
                row[profile] *= rate if state > 0 else 1 - rate if state == 0 else 1.0
    for profile in range(len(smooth)):
        smooth[profile] = _MIN_PROBABILITY
    for point in range(len(joint)):
        for profile in range(len(smooth)):
            smooth[profile] += joint[point, profile]


@nonallocating
def _sum_by_class(population: Population, by_class: Floats) -> None:
    keep_loops_rolled()
    for place in range(len(by_class)):
        by_class[place] = 0.0
    for profile in range(len(population.smooth)):
        by_class[population.class_of[profile]] += population.smooth[profile]


@nonallocating
def _count_masters(population: Population, members: Floats) -> None:
    """From the expected examinees, as points × profiles."""
    for bit in range(len(population.states)):
        states = population.states[bit]
        for point in range(len(members)):
            row = members[point]
            masters = nonmasters = 0.0
            for profile in range(len(row)):
                masters += row[profile] if states[profile] > 0 else 0.0
                nonmasters += row[profile] if states[profile] == 0 else 0.0
            population.masters[bit, point] = masters
            population.nonmasters[bit, point] = nonmasters


@nonallocating
def _shrunk_mean(values: Floats, sd: float, usual_mean: float, mean_sd: float) -> float:
    keep_loops_rolled()
    prior_weight = (sd / mean_sd) ** 2
    total = prior_weight * usual_mean
    for place in range(len(values)):
        total += values[place]
    return total / (len(values) + prior_weight)


@nonallocating
def update_probit(population: Population, centres: Floats, zs: Floats, max_z: float) -> None:
    """One step of Fisher scoring for each bit, towards its posterior mode."""
    keep_loops_rolled()
    mean_centre = _shrunk_mean(centres, CENTRE_SD, 0.0, MEAN_CENTRE_SD)
    mean_z = _shrunk_mean(zs, Z_SD, USUAL_Z, MEAN_Z_SD)
    for bit in range(len(centres)):
        centre = centres[bit]
        cosh, sinh = math.cosh(zs[bit]), math.sinh(zs[bit])
        centre_information = 1 / CENTRE_SD**2
        z_information = 1 / Z_SD**2
        cross_information = 0.0
        centre_score = (mean_centre - centre) * centre_information
        z_score = (mean_z - zs[bit]) * z_information
        for point in range(len(population.points)):
            ability = population.points[point]
            deviate = centre * cosh + sinh * ability
            rate = _mastery_rate(deviate)
            density = math.exp(-deviate * deviate / 2) / math.sqrt(2 * math.pi)
            by_centre = density * cosh
            by_z = density * (centre * sinh + cosh * ability)
            masters = population.masters[bit, point]
            examinees = masters + population.nonmasters[bit, point]
            residual = (masters - examinees * rate) / (rate * (1 - rate))
            weight = examinees / (rate * (1 - rate))
            centre_score += residual * by_centre
            z_score += residual * by_z
            centre_information += weight * by_centre * by_centre
            z_information += weight * by_z * by_z
            cross_information += weight * by_centre * by_z
        determinant = centre_information * z_information - cross_information**2
        z_step = (centre_information * z_score - cross_information * centre_score) / determinant
        z_step = min(max(zs[bit] + z_step, -max_z), max_z) - zs[bit]
        zs[bit] += z_step
        centres[bit] += (centre_score - cross_information * z_step) / centre_information


@subkernel
def _shrinkage(members: Floats, smooth: Floats, examinees: float) -> float:
    """The posterior mean of κ / (κ + N), by the Dirichlet-multinomial evidence for κ."""
    log_posterior = np.empty(len(_CONCENTRATIONS))
    largest = -np.inf
    for place in range(len(log_posterior)):
        concentration = _CONCENTRATIONS[place] * len(members)
        log_density = -(_DEVIATES[place] ** 2) / 2 - log_rising(concentration, examinees)
        for c in range(len(members)):
            log_density += log_rising(concentration * smooth[c], members[c])
        log_posterior[place] = log_density
        largest = max(largest, log_density)
    total = weighted = 0.0
    for place in range(len(log_posterior)):
        concentration = _CONCENTRATIONS[place] * len(members)
        density = math.exp(log_posterior[place] - largest)
        total += density
        weighted += density * concentration / (concentration + examinees)
    return weighted / total


@subkernel
def update_classes(
    population: Population,
    members: Floats,
    centres: Floats,
    zs: Floats,
    max_z: float,
    class_probabilities: Floats,
) -> None:
    """Update the probit from the classes' expected `members`, and fill their posterior means."""
    joint = np.empty((len(population.points), len(population.class_of)))
    smooth = class_probabilities
    _fill_joint(population, centres, zs, joint)
    _sum_by_class(population, smooth)
    for profile in range(len(population.class_of)):
        c = population.class_of[profile]
        for point in range(len(joint)):
            joint[point, profile] *= members[c] / smooth[c]
    _count_masters(population, joint)
    update_probit(population, centres, zs, max_z)
    _fill_joint(population, centres, zs, joint)
    _sum_by_class(population, smooth)

    examinees = 0.0
    for c in range(len(members)):
        examinees += members[c]
    shrinkage = _shrinkage(members, smooth, examinees)
    population.shrinkage[0] = shrinkage
    for c in range(len(members)):
        class_probabilities[c] = shrinkage * smooth[c] + (1 - shrinkage) * members[c] / examinees
