"""Fixtures for every test file. A file that needs another kind of guest defines its own."""
import signal

import pytest

from harness import ARCHES
from served import Served

# The tools leave an ignored SIGINT ignored, and a shell ignores it in its background jobs.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="module", params=ARCHES)
def arch(request):
    return request.param


@pytest.fixture(scope="module")
def guest(arch, tmp_path_factory):
    with Served(tmp_path_factory.mktemp("guest"), arch) as served:
        yield served


@pytest.fixture
def target(guest):
    yield guest
    guest.reset()
