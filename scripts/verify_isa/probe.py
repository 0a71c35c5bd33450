"""Shows what ptxas and our checks say about the instructions on standard input, one on each line."""

import argparse
import sys

from ptx_lsp.isa.targets import Platform, parse_version, target
from scripts.verify_isa.cases import at
from scripts.verify_isa.module import NAMES
from scripts.verify_isa.oracle import NO_PTXAS, our_verdicts, ptxas_verdicts, toolchain


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scripts.verify_isa.probe",
        description=__doc__,
        epilog=f"names:\n{NAMES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("version", type=parse_version)
    parser.add_argument("target")
    parser.add_argument("options", nargs="*", help="other words of .target")
    parser.add_argument("--assemble", action="store_true", help="run all of ptxas, not only its front end")
    options = parser.parse_args()
    if not (chosen := target(options.target)):
        parser.error(f"{options.target} is not a target")
    if not toolchain():
        sys.exit(NO_PTXAS)
    platform = at(Platform(None, chosen, None, frozenset(options.options)), options.version)
    for line in filter(None, (line.strip().rstrip(";") for line in sys.stdin)):
        [theirs] = ptxas_verdicts(platform, [f"{line};"], assemble=options.assemble)
        [ours] = our_verdicts(platform, [f"{line};"])
        differs = "" if ours.accepted == theirs.accepted else f"  DIFFERS, ours: {ours.message or 'ok'}"
        print(f"{line};  ptxas: {theirs.message or 'ok'}{differs}")


if __name__ == "__main__":
    main()
