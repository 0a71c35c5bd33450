"""Register counts in the editor."""

from dataclasses import asdict

from ptx_lsp.ide.report import report
from ptx_lsp.server.convert import Json
from ptx_lsp.server.features import Context, DocumentParams, Features
from ptx_lsp.server.workspace import path_of


def register(features: Features) -> None:
    features.request("ptx/report", otherwise={"functions": []})(_report)


def _report(context: Context, _: DocumentParams) -> Json:
    path = str(path_of(context.wire.uri) or context.wire.uri)
    return {"functions": [asdict(row) for row in report(context.document, path)]}
