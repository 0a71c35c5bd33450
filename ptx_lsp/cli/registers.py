"""`ptx-lsp registers`."""

import argparse
import json
from dataclasses import asdict

from ptx_lsp.checks.batch import analyse
from ptx_lsp.cli.inputs import Input, run_on_files
from ptx_lsp.cli.status import CLEAN, COULD_NOT_RUN
from ptx_lsp.ide.report import FunctionReport, report


def run(options: argparse.Namespace) -> int:
    outcome = run_on_files(options, _report)
    print(json.dumps({"functions": [asdict(row) for rows in outcome.results for row in rows]}, indent=1))
    return CLEAN if outcome.is_complete else COULD_NOT_RUN


def _report(given: Input) -> list[FunctionReport]:
    document = given.document()
    given.problems.extend(analyse(document))
    return report(document, given.path)
