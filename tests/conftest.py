import pytest

import cdarel


@pytest.fixture(scope="session")
def ecpe_fit():
    return cdarel.fit(*cdarel.datasets.ecpe())


@pytest.fixture(scope="session")
def fraction_fit():
    return cdarel.fit(*cdarel.datasets.fraction())
