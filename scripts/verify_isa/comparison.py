"""Runs cases past both judges, and keeps the ones on which they differ."""

import collections
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ptx_lsp.isa.forms import Form
from ptx_lsp.isa.targets import Platform
from scripts.verify_isa.cases import Case, legal_cases
from scripts.verify_isa.module import describe
from scripts.verify_isa.near_misses import near_misses
from scripts.verify_isa.oracle import Verdict, our_verdicts, ptxas_verdicts

# ptxas replaces some instructions that it has passed by others or by a call, and then checks those.
_BLAMED = re.compile(r"(?:instruction '|formal parameter|Call argument)(\w*)")


@dataclass(frozen=True, slots=True)
class Disagreement:
    case: Case
    ours: Verdict
    theirs: Verdict

    @property
    def is_fault_of_ptxas(self) -> bool:
        """ptxas gave no verdict on the instruction as written: it crashed, or refused its own expansion."""
        if self.theirs.accepted is not False:
            return self.theirs.accepted is None
        blamed = _BLAMED.search(self.theirs.message)
        return bool(blamed and blamed[1] != self.case.form.instruction.opcode)

    @property
    def heading(self) -> str:
        """What it shares with the disagreements that have the same cause."""
        if self.is_fault_of_ptxas:
            what = "gives no verdict" if self.theirs.accepted is None else "refuses its own expansion"
            return f"ptxas {what}, {self.case.form.instruction.opcode}: {self.theirs.message}"
        if self.theirs.accepted:
            return f"false error, {self.case.form.instruction.opcode}: {self.ours.message.partition(':')[0]}"
        return f"missed, {self.case.form.instruction.opcode}: {self.theirs.message}"

    def __str__(self) -> str:
        text = (
            self.case.text
            if len(self.case.text) < 260
            else f"{self.case.text[:130]} ... {self.case.text[-120:]}"
        )
        return f"{text}  [{describe(self.case.platform)}; {self.case.change or 'legal'}]  {self.ours.message}"


@dataclass(slots=True)
class Outcome:
    tried: int = 0
    accepted: int = 0
    exercised: set[Form] = field(default_factory=set)
    """The forms of which ptxas accepted a legal instruction."""
    disagreements: list[Disagreement] = field(default_factory=list)
    faults_of_ptxas: list[Disagreement] = field(default_factory=list)


def write_cases(forms: Iterable[Form], sample: int, seed: int, each: int | None) -> Iterator[Case]:
    """Each form has a seed of its own, so that a change to one leaves the cases of the others alone."""
    for form in forms:
        draw = random.Random(f"{seed} {form.syntax}")
        for case in legal_cases(form, sample, draw):
            yield case
            yield from near_misses(case, draw, each)


def compare(cases: Iterable[Case], *, assemble: bool = False) -> Outcome:
    batches: dict[Platform, dict[str, Case]] = collections.defaultdict(dict)
    for case in cases:
        if not case.change or case.text not in batches[case.platform]:
            batches[case.platform][case.text] = case
    outcome = Outcome()
    for platform, batch in batches.items():
        texts = list(batch)
        verdicts = zip(our_verdicts(platform, texts), _ask_ptxas(platform, texts, assemble), strict=True)
        for case, (ours, theirs) in zip(batch.values(), verdicts, strict=True):
            _record(outcome, case, ours, theirs)
    return outcome


def _ask_ptxas(platform: Platform, texts: Sequence[str], assemble: bool) -> list[Verdict]:
    verdicts = ptxas_verdicts(platform, texts)
    passed = [index for index, verdict in enumerate(verdicts) if assemble and verdict.accepted]
    for index, verdict in zip(
        passed, ptxas_verdicts(platform, [texts[i] for i in passed], assemble=True), strict=True
    ):
        verdicts[index] = verdicts[index] if verdict.accepted is None else verdict
    return verdicts


def _record(outcome: Outcome, case: Case, ours: Verdict, theirs: Verdict) -> None:
    if ours.accepted != theirs.accepted:
        # Neighbours in a batch can sway either judge, and a few errors come only from a full run.
        [ours] = our_verdicts(case.platform, [case.text])
        if theirs.accepted is not None and ours.accepted != theirs.accepted:
            [theirs] = ptxas_verdicts(case.platform, [case.text], assemble=bool(theirs.accepted))
        if ours.accepted != theirs.accepted:
            found = Disagreement(case, ours, theirs)
            # What the table itself calls legal has no excuse, unless ptxas crashes on it.
            is_excused = found.is_fault_of_ptxas and (case.change or theirs.accepted is None)
            (outcome.faults_of_ptxas if is_excused else outcome.disagreements).append(found)
    outcome.tried += 1
    outcome.accepted += bool(theirs.accepted)
    if theirs.accepted and not case.change:
        outcome.exercised.add(case.form)
