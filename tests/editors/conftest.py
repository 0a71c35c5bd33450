import pytest

from tests.editors.support import make_workspace


@pytest.fixture
def workspace(tmp_path):
    return make_workspace(tmp_path / "my kernels")
