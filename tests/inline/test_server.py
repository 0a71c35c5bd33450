"""Inline PTX through the protocol."""

import pytest_asyncio
from lsprotocol import types

from tests.server.editor import Editor, at

SOURCE = """\
__device__ unsigned twice(unsigned größe) /* 😀 */ { unsigned out; asm("add.u33 %0, %1, %1;"
    : "=r"(out) : "r"(größe + 1));
  return out;
}
"""
# In UTF-16, the face counts twice.
OPCODE = SOURCE.index("add.u33") + 1


@pytest_asyncio.fixture
async def editor():
    started = await Editor.start()
    yield started
    await started.stop()


async def test_a_slip_is_shown_fixed_and_gone(editor):
    editor.open(SOURCE, "untitled:one", "cuda-cpp")
    [found] = await editor.codes("unknown-modifier")
    assert found.range == types.Range(at(0, OPCODE + 3), at(0, OPCODE + 7))

    params = types.CodeActionParams(editor.document, found.range, types.CodeActionContext([found]))
    actions = await editor.client.text_document_code_action_async(params)
    [edit] = next(each for each in actions if ".u32" in each.title).edit.changes[editor.uri]
    assert edit.range == found.range
    editor.replace((0, OPCODE + 3), (0, OPCODE + 7), edit.new_text)
    await editor.codes()

    assert "größe + 1" in await editor.hover(0, OPCODE + 13)
    assert "Adds two integers" in await editor.hover(0, OPCODE + 1)
    place = editor.document, at(0, OPCODE + 12)
    signatures = await editor.client.text_document_signature_help_async(types.SignatureHelpParams(*place))
    assert signatures.active_parameter == 1
    offered = await editor.client.text_document_completion_async(types.CompletionParams(*place))
    assert {"%0", "%1"} <= {item.label for item in offered.items}

    editor.replace((0, 0), (0, 0), "// moved\n")
    editor.replace((1, OPCODE + 13), (1, OPCODE + 14), "2")
    [found] = await editor.codes("asm-operand-number")
    assert found.range.start == at(1, OPCODE + 12)


async def test_the_cpp_is_left_to_its_own_server(editor):
    editor.open(SOURCE, "file:///nowhere/twice.cuh", "plaintext")
    await editor.codes("unknown-modifier")
    client, document = editor.client, editor.document
    for place in (at(0, 22), at(1, 12), at(2, 3)):
        assert await editor.hover(place.line, place.character) == ""
        assert await client.text_document_completion_async(types.CompletionParams(document, place)) is None
    assert not await client.text_document_code_lens_async(types.CodeLensParams(document))
    assert (await editor.ask("ptx/report")).functions == []

    editor.configure(cuda={"enabled": False})
    await editor.codes()
    assert await editor.hover(0, OPCODE + 1) == ""
    editor.configure(cuda={"enabled": True})
    await editor.codes("unknown-modifier")
