"""The Helix and Emacs configurations, exactly as docs/editors.md gives them."""

import subprocess
from pathlib import Path

import pytest

from tests.editors.support import PATIENCE, environment, line_of, snippet, tool, wait_for


@pytest.fixture
def tmux(tmp_path):
    def run(*arguments):
        # A relative socket, since a socket's path may be only about 100 bytes long.
        command = ["tmux", "-u", "-S", "tmux.socket", "-f", "/dev/null", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment(tmp_path), text=True)

    yield run
    run("kill-server")


def test_helix(tmux, tmp_path, workspace):
    config = tmp_path / "config/helix"
    config.mkdir(parents=True)
    for name in "languages.toml", "config.toml":
        (config / name).write_text(snippet(f"# ~/.config/helix/{name}"))

    def shows(pattern, *keys):
        press = (lambda: tmux("send-keys", *keys)) if keys else None
        wait_for(lambda: tmux("capture-pane", "-p"), pattern, after=press)

    tmux("new", "-d", "-x", "160", "-y", "50", "-c", workspace, tool("helix-25.07.1", "hx"), "broken.ptx")
    shows(r"%tid\.x.*read-only")
    shows("entry hoard", ":open kernels.ptx", "Enter")
    # Helix asks for hints again only after an edit or a scroll.
    shows(r";.*\d+ live", ">", "<")
    shows("FFMA", f"{line_of('fma.rn')}Ggs", "Space", "k")


def test_emacs(tmp_path, workspace):
    (tmp_path / "init.el").write_text(snippet(";; init.el"))
    driver = Path(__file__).with_name("drive_emacs.el")
    shown = subprocess.check_output(
        [tool("emacs-30.2", "emacs"), "-Q", "--batch", "-l", tmp_path / "init.el", "-l", driver],
        cwd=workspace,
        env=environment(tmp_path),
        text=True,
        timeout=PATIENCE,
    )
    diagnostic, hover = shown.split("\f")
    assert "read-only" in diagnostic
    assert "live in the PTX" in hover
