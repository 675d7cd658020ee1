import pytest

from tests.support.rig import Rig


@pytest.fixture
def rig(broker, tmp_path):
    with Rig(broker, tmp_path) as made:
        yield made.start()
