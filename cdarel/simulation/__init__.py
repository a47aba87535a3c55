"""Simulation: generators, the test-retest truths, and a runner for whole studies."""

from cdarel.simulation.generators import item_parameters, profiles, responses
from cdarel.simulation.replication import Replication
from cdarel.simulation.results import StudyResults, load_study
from cdarel.simulation.study import Study
from cdarel.simulation.truth import retest_truth

__all__ = [
    "Replication",
    "Study",
    "StudyResults",
    "item_parameters",
    "load_study",
    "profiles",
    "responses",
    "retest_truth",
]
