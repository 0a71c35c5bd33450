"""Builds LSP-ptx.sublime-package, the Sublime Text package, in the given folder (by default dist/)."""

import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def main(folder: Path) -> None:
    own = [
        path for path in (ROOT / "editors/sublime").iterdir() if path.is_file() and path.name != "ruff.toml"
    ]
    folder.mkdir(parents=True, exist_ok=True)
    # The LSP package takes the session's name, and so the name of its settings file, from this one.
    package = folder / "LSP-ptx.sublime-package"
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted([*own, *ROOT.glob("grammar/*.sublime-syntax"), ROOT / "LICENSE"]):
            archive.write(path, path.name)
    print(package)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist")
