import asyncio
import os

import pytest
from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException
from pytest_lsp import client_capabilities

from tests.server.editor import PATIENCE, at

CONVERTER = converters.get_converter()

KERNEL = """\
.version 8.8
.target sm_86
.address_size 64
.file 1 "k.cu"
.file 2 "missing.cu"
.extern .func _ZN2ns6helperEv();
.entry k()
{
    /* 😀 */ .reg .b32 t;
    .loc 1 7 3
    mov.b32 t, 1;
    .loc 2 1 1, function_name f, inlined_at 1 9 1
    add.u32 t, t, 1;
    call _ZN2ns6helperEv;
}
"""


def places(found):
    return [(each.range.start.line, each.range.start.character) for each in found]


def position(line, character):
    return {"line": line, "character": character}


async def request(editor, feature, **params):
    method = f"textDocument/{feature}"
    params = CONVERTER.structure(
        {"textDocument": {"uri": editor.uri}, **params}, types.METHOD_TO_TYPES[method][2]
    )
    return await asyncio.wait_for(editor.client.protocol.send_request_async(method, params), PATIENCE)


async def ask(editor, feature, line, character, **params):
    return await request(editor, feature, position=position(line, character), **params)


@pytest.mark.parametrize(("encoding", "column"), [("utf-16", 23), ("utf-8", 25)])
async def test_names_in_the_negotiated_encoding(start, encoding, column):
    editor = await start(encoding=encoding)
    editor.open(KERNEL)
    declared, uses = (8, column), [(10, 12), (12, 12), (12, 15)]
    assert places(await ask(editor, "definition", 12, 15)) == [declared]
    assert places(await ask(editor, "declaration", 12, 15)) == [declared]
    assert places(await ask(editor, "implementation", 12, 15)) == [(10, 12)]
    assert places(await ask(editor, "references", *declared, context={"includeDeclaration": False})) == uses
    assert [each.kind for each in await ask(editor, "documentHighlight", *declared)] == [1, 3, 3, 2]
    assert (await ask(editor, "prepareRename", *declared)).placeholder == "t"
    edit = await ask(editor, "rename", *declared, newName="sum")
    edits = edit.document_changes[0].edits if edit.document_changes else edit.changes[editor.uri]
    assert places(edits) == [declared, *uses]
    with pytest.raises(JsonRpcException) as refusal:
        await ask(editor, "rename", *declared, newName="%tid")
    assert refusal.value.message == "`%tid` is a special register."

    whole = await request(editor, "semanticTokens/full")
    assert list(whole.data[10:13]) == [2, column, 1]
    editor.replace((10, 0), (10, 0), "\n")
    delta = await request(editor, "semanticTokens/full/delta", previousResultId=whole.result_id)
    [change], numbers = delta.edits, list(whole.data)
    numbers[change.start : change.start + change.delete_count] = change.data
    everything = {"start": position(0, 0), "end": position(99, 0)}
    assert numbers == list((await request(editor, "semanticTokens/range", range=everything)).data)
    assert numbers != list(whole.data)


async def test_structure_and_formatting_for_a_plain_client(start):
    editor = await start(capabilities=types.ClientCapabilities())
    editor.open(KERNEL.replace("\n", "\r\n"))
    symbols = await request(editor, "documentSymbol")
    assert [(s.name, s.container_name) for s in symbols] == [("ns::helper", None), ("k", None), ("t", "k")]
    assert [(f.start_line, f.end_line) for f in await request(editor, "foldingRange")] == [(7, 13)]
    [selection] = await request(editor, "selectionRange", positions=[position(10, 12)])
    assert selection.parent.range == types.Range(at(10, 4), at(10, 17))

    [item] = await ask(editor, "prepareCallHierarchy", 13, 12)
    [call] = await editor.client.call_hierarchy_incoming_calls_async(
        types.CallHierarchyIncomingCallsParams(item)
    )
    params = types.CallHierarchyOutgoingCallsParams(call.from_)
    [back] = await editor.client.call_hierarchy_outgoing_calls_async(params)
    assert (call.from_.name, back.to.name, back.from_ranges[0].start) == ("k", "ns::helper", at(13, 9))

    options = {"tabSize": 4, "insertSpaces": True}
    assert places(await request(editor, "formatting", options=options)) == [(10, 0), (12, 0), (13, 0)]
    line = {"start": position(10, 0), "end": position(11, 0)}
    [edit] = await request(editor, "rangeFormatting", range=line, options=options)
    assert edit.new_text == "    mov.b32         t, 1;"


async def test_other_files(start, tmp_path):
    source, library = tmp_path / "k.cu", tmp_path / "lib" / "helper.ptx"
    source.write_text("")
    library.parent.mkdir()
    library.write_text(".global .u32 count;\n.visible .func _ZN2ns6helperEv() { .local .b32 inner; }\n")
    (tmp_path / "k.ptx").write_text(".entry stale() { }")
    (tmp_path / "binary.ptx").write_bytes(b"\x7fELF")
    os.mkfifo(tmp_path / "pipe.ptx")
    editor = await start(capabilities=client_capabilities("visual-studio-code"))
    added = types.WorkspaceFoldersChangeEvent([types.WorkspaceFolder(tmp_path.as_uri(), "w")], [])
    editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(added))
    editor.open(KERNEL, (tmp_path / "k.ptx").as_uri())

    async def search(query):
        return [
            each.name
            for each in await editor.client.workspace_symbol_async(types.WorkspaceSymbolParams(query))
        ]

    assert await search("") == ["k", "count", "ns::helper"]
    assert await search("nshlp") == ["ns::helper"]
    [defined] = await ask(editor, "definition", 13, 12)
    assert (defined.uri, places([defined])) == (library.as_uri(), [(1, 15)])
    library.write_text(".global .u32 total;")
    assert await search("t") == ["total"]

    [place] = await ask(editor, "definition", 9, 5)
    assert (place.uri, places([place])) == (source.as_uri(), [(6, 2)])
    assert not await ask(editor, "definition", 11, 5)
    assert places(await ask(editor, "definition", 11, 46)) == [(8, 0)]
    links = await request(editor, "documentLink")
    assert [link.target for link in links] == [source.as_uri() + place for place in ("", "#L7,3", "#L9,1")]
    [_, kernel] = await request(editor, "documentSymbol")
    assert [child.name for child in kernel.children] == ["t"]
