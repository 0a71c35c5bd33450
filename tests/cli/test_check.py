"""`ptx-lsp check`, `explain` and `doctor`, and the Python API that gives the same rows."""

import io
import json
import re
from dataclasses import asdict
from pathlib import Path

import pytest
import sarif_om

import ptx_lsp
from tests.harness import TOOLCHAIN, kernel, module, needs_toolchain

CHECK = ("check", "--no-toolchain")
CLEAN = module(".entry k() { ret; }")
WRONG = module(".entry k()\n{\n    .reg .b32 %r<2>;\n    mov.b32 %r2, 1;\n}")
MESSAGE = "`%r2` is not declared: `%r<2>` ends at `%r1`"


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "clean.ptx").write_text(CLEAN)
    (tmp_path / "wrong, é.ptx").write_text(WRONG)


def test_text_shows_the_line(run):
    status, output, _ = run(*CHECK, "wrong, é.ptx")
    assert status == 1
    assert output.startswith(
        f"wrong, é.ptx:7:13: error: {MESSAGE} [undeclared-name]\n"
        " 7 |     mov.b32 %r2, 1;\n"
        "   |             ^^^\n"
    )
    assert run(*CHECK, "clean.ptx") == (0, "No problems in 1 file\n", "")


def test_json_has_the_rows_of_the_python_api(run):
    status, output, _ = run(*CHECK, "--format", "json", "./wrong, é.ptx")
    [row] = ptx_lsp.check(WRONG, path="./wrong, é.ptx")
    assert (row.line, row.column, row.end_column, row.severity, row.message) == (7, 13, 16, "error", MESSAGE)
    assert (status, json.loads(output)) == (1, json.loads(json.dumps({"diagnostics": [asdict(row)]})))


def test_github_escapes_its_separators(run):
    assert run(*CHECK, "--format", "github", "wrong, é.ptx")[1] == (
        "::error file=wrong%2C é.ptx,line=7,endLine=7,col=13,endColumn=16,title=undeclared-name"
        f"::{MESSAGE.replace('%', '%25')}\n"
    )


# The classes of sarif-om are generated from the schema, and refuse a missing or unknown property.
SARIF_CLASSES = {
    "": "SarifLog", "runs": "Run", "tool": "Tool", "driver": "ToolComponent", "rules": "ReportingDescriptor",
    "shortDescription": "MultiformatMessageString", "help": "MultiformatMessageString",
    "defaultConfiguration": "ReportingConfiguration", "results": "Result", "message": "Message",
    "locations": "Location", "relatedLocations": "Location", "physicalLocation": "PhysicalLocation",
    "artifactLocation": "ArtifactLocation", "region": "Region",
}  # fmt: skip


def as_sarif(value, key=""):
    if isinstance(value, list):
        return [as_sarif(each, key) for each in value]
    if not isinstance(value, dict):
        return value
    fields = {re.sub("([A-Z])", r"_\1", name).lower(): as_sarif(each, name) for name, each in value.items()}
    return getattr(sarif_om, SARIF_CLASSES[key])(**fields)


def test_sarif_fits_its_object_model(run):
    [found] = as_sarif(json.loads(run(*CHECK, "--format", "sarif", "wrong, é.ptx")[1])).runs
    [result] = found.results
    place = result.locations[0].physical_location
    assert found.tool.driver.rules[result.rule_index].id == result.rule_id == "undeclared-name"
    assert (place.artifact_location.uri, place.region.start_line) == ("wrong%2C%20%C3%A9.ptx", 7)
    assert result.related_locations[0].physical_location.region.start_line == 6


def test_a_folder_is_searched_on_all_cores_in_order(run):
    Path("many/.hidden").mkdir(parents=True)
    for name in [*(f"{number}.ptx" for number in range(9)), ".hidden/k.ptx", "notes.txt"]:
        Path("many", name).write_text(WRONG)
    rows = json.loads(run(*CHECK, "--format", "json", "many")[1])["diagnostics"]
    assert [Path(row["path"]).name for row in rows] == [f"{number}.ptx" for number in range(9)]


def test_a_dash_is_standard_input(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(WRONG.encode())))
    assert run(*CHECK, "-")[1].startswith("-:7:13: error")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"\x7fELF\x02", "a cubin"), (b"\x01\0\0\0\x02\xff", "a binary file")],
)
def test_an_unreadable_file_gets_one_line_and_the_others_are_checked(run, content, cause):
    if content:
        Path("bad.ptx").write_bytes(content)
    status, output, complaint = run(*CHECK, "bad.ptx", "wrong, é.ptx")
    assert (status, MESSAGE in output) == (2, True)
    assert re.fullmatch(f"ptx-lsp: bad.ptx: {cause}.*\n", complaint)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(("--arch", "hopper"), "`--arch`: 'hopper'"), (("--toolchain", "."), "`--toolchain`")],
)
def test_a_bad_flag_is_named(run, flags, cause):
    status, _, complaint = run("check", *flags, "clean.ptx")
    assert (status, complaint.count("\n"), cause in complaint) == (2, 1, True)


def test_control_characters_do_not_reach_the_terminal(run):
    Path("k.ptx").write_text(kernel("mov.b32 %nope, 1; // \x1b]0;title\x07 [bold]"))
    output = run(*CHECK, "k.ptx")[1]
    assert "[bold]" in output
    assert not {"\x1b", "\x07"} & set(output)


@needs_toolchain
def test_an_error_that_only_ptxas_finds_is_reported():
    text = module('.entry k()\n{\n    .pragma "nonsense";\n}')
    assert ptx_lsp.check(text) == []
    assert [(row.line, row.code) for row in ptx_lsp.check(text, toolchain=TOOLCHAIN)] == [(4, "ptxas")]


def test_the_python_api_names_a_bad_argument():
    with pytest.raises(ValueError, match="hopper"):
        ptx_lsp.registers(CLEAN, arch="hopper")
    with pytest.raises(TypeError, match="not bytes"):
        ptx_lsp.check(CLEAN.encode())


@pytest.mark.parametrize(
    ("name", "says"),
    [
        ("misaligned-access", "Wrong"),
        ("ld.global.nc.f32", ".nc"),
        ("%envreg7", "driver"),
        (".maxnreg", "registers"),
    ],
)
def test_explain(run, name, says):
    status, output, _ = run("explain", name)
    assert (status, says in output) == (0, True)


def test_explain_suggests_a_spelling(run):
    status, _, complaint = run("explain", "misaligned-acess")
    assert (status, "did you mean `misaligned-access`" in complaint) == (2, True)


@needs_toolchain
def test_doctor_names_the_toolchain(run):
    status, output, _ = run("doctor", "--toolchain", str(TOOLCHAIN), "--format", "json")
    assert status == 0
    assert json.dumps(str(TOOLCHAIN / "ptxas")) in output
