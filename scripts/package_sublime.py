"""Builds LSP-ptx.sublime-package, the Sublime Text package, in the given folder (by default dist/)."""

import struct
import sys
import zipfile
import zlib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEATS = 8


def bar_icon(width: int, size: int) -> bytes:
    """A square PNG with a white bar at its left. Sublime Text tints it with its region's colour."""
    row = b"\0" + b"\xff" * 4 * width + b"\xff\xff\xff\0" * (size - width)
    header = struct.pack(">IIBBBBB", size, size, 8, 6, 0, 0, 0)  # 8 bits a channel, RGBA
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(row * size), b"IEND"
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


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
        for heat in range(HEATS):
            archive.writestr(f"icons/heat{heat}.png", bar_icon(4 + 3 * heat, 32))
    print(package)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "dist")
