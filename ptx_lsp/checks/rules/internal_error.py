from collections.abc import Iterator

from ptx_lsp.checks.registry import Failure, rule
from ptx_lsp.findings import Finding, Severity


@rule("internal-error", Severity.WARNING)
def internal_error(failure: Failure) -> Iterator[Finding]:
    """One of our analyses failed; the others still ran.

    This is a bug in ptx-lsp, not in your code. Please report it, with the function that it marks.
    """
    error = f"{type(failure.error).__name__}: {failure.error}"
    message = f"the analysis `{failure.analysis}` failed with {error}; the others still ran"
    yield Finding(failure.place, message, cause=failure.analysis)
