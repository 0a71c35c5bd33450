import pytest

from ptx_lsp.cli.main import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, for its status, output and complaints."""
    monkeypatch.chdir(tmp_path)

    def run_one(*arguments):
        return main(arguments), *capsys.readouterr()

    return run_one
