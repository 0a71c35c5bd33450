"""A test client for the real server, on top of pytest-lsp."""

import asyncio
import sys
from dataclasses import dataclass

from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities, make_test_lsp_client

from tests.harness import TOOLCHAIN

PATIENCE = 30


def _client():
    client = make_test_lsp_client()
    client.published = {}
    for method in (
        types.WORKSPACE_CODE_LENS_REFRESH,
        types.WORKSPACE_INLAY_HINT_REFRESH,
        types.WORKSPACE_SEMANTIC_TOKENS_REFRESH,
        types.CLIENT_REGISTER_CAPABILITY,
    ):
        client.feature(method)(lambda params: None)

    del client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS]

    @client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def publish(params):
        client.published[params.uri] = params

    return client


async def eventually(probe):
    """The first true value of a function, which may be async."""
    async with asyncio.timeout(PATIENCE):
        while True:
            value = probe()
            if value := await value if asyncio.iscoroutine(value) else value:
                return value
            await asyncio.sleep(0.02)


def at(line, character):
    return types.Position(line, character)


@dataclass
class Editor:
    """One running server, and the document that was opened last."""

    client: LanguageClient
    uri: str = ""
    version: int = 0

    @classmethod
    async def start(cls, *, toolchain=False, capabilities=None, encoding=None, **settings):
        config = ClientServerConfig([sys.executable, "-m", "ptx_lsp", "--stdio"], client_factory=_client)
        client = await config.start()
        capabilities = capabilities or client_capabilities("neovim")
        capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding or "utf-16"])
        tools = toolchain if isinstance(toolchain, dict) else {"enabled": toolchain, "path": str(TOOLCHAIN)}
        options = {"toolchain": tools, **settings}
        await client.initialize_session(types.InitializeParams(capabilities, initialization_options=options))
        return cls(client)

    async def stop(self):
        await self.client.shutdown_session()
        await self.client.stop()

    @property
    def document(self):
        return types.TextDocumentIdentifier(self.uri)

    def open(self, text, uri="untitled:k.ptx", language="ptx"):
        self.uri, self.version = uri, self.version + 1
        item = types.TextDocumentItem(uri, language, self.version, text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def replace(self, start, end, text):
        self.version += 1
        change = types.TextDocumentContentChangePartial(types.Range(at(*start), at(*end)), text)
        document = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def configure(self, **settings):
        self.client.workspace_did_change_configuration(types.DidChangeConfigurationParams({"ptx": settings}))

    async def diagnostics(self, wanted=lambda found: True):
        """The first diagnostics for the current version that are wanted."""

        def current():
            params = self.client.published.get(self.uri)
            return params and params.version == self.version and wanted(params.diagnostics) and params

        return list((await eventually(current)).diagnostics)

    async def codes(self, *codes):
        """Wait until the errors and warnings are exactly these."""
        return await self.diagnostics(lambda found: [d.code for d in found if d.severity <= 2] == list(codes))

    async def hover(self, line, character):
        found = await self.client.text_document_hover_async(
            types.HoverParams(self.document, at(line, character))
        )
        return found.contents.value if found else ""

    async def ask(self, method, **params):
        """One of our own requests. The result has attributes, not keys."""
        return await self.client.protocol.send_request_async(
            method, {"textDocument": {"uri": self.uri}, **params}
        )
