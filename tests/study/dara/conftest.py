from functools import cache

import pytest
from study.dara.support import built_in


@pytest.fixture(scope="session")
def bundled(tmp_path_factory):
    """A built-in data set by name, from the bundled tables."""
    folder = tmp_path_factory.mktemp("bundled")
    return cache(lambda name: built_in(name, folder))
