import pytest

from tests.server.editor import Editor


@pytest.fixture
async def start():
    """Starts servers, and stops them after the test."""
    editors = []

    async def start_one(**options):
        editors.append(await Editor.start(**options))
        return editors[-1]

    yield start_one
    for editor in editors:
        await editor.stop()
