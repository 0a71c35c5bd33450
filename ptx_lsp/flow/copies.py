"""Shared memory that is used while an asynchronous copy may still be running, or that a copy reads too soon."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from ptx_lsp.flow.body import Body
from ptx_lsp.flow.groups import Groups, Lateness, Ticket
from ptx_lsp.flow.traffic import Act, Event, Traffic, overlap, traffic
from ptx_lsp.flow.trials import Trace
from ptx_lsp.work import Work

_LAUNCHES = 4
_REMEMBERED = 64
"""How many copies, and how many stores, a replay keeps in mind."""


class EarlyUse(NamedTuple):
    at: int
    copy: int
    act: Act
    """That of the copy."""
    lateness: Lateness | None
    """None for a copy that completes at an mbarrier."""


@dataclass(frozen=True, slots=True)
class Hazards:
    early: dict[int, EarlyUse] = field(default_factory=dict)
    unfenced: dict[int, int] = field(default_factory=dict)
    """For an asynchronous read, the store that no proxy fence parts it from."""


class _Flight(NamedTuple):
    event: Event
    lateness: Lateness | None


_Moment = tuple[int, int, int]
"""Equal for threads that are at one instruction together: its index, its visit, and the barriers passed."""


def copy_hazards(body: Body) -> Work[Hazards]:
    hazards = Hazards()
    if not body.has("cp", "wgmma"):
        return hazards
    moves = yield from body.need(traffic)
    polls = moves.having(Act.POLL)
    for seed in range(_LAUNCHES):
        replays = []
        for thread in moves.threads():
            replays.append(replay := _Replay(body, polls, hazards))
            yield from replay.run(moves, (yield from moves.course.run(seed, thread)))
        # A thread mostly reads what others have copied. If they have not waited either, it is too early.
        for replay in replays:
            for moment, (use, _) in replay.uses.items():
                flights = (f for other in replays if moment in other.uses for f in other.uses[moment][1])
                if late := next((f for f in flights if overlap(f.event.place, use.place)), None):
                    hazards.early.setdefault(
                        use.at, EarlyUse(use.at, late.event.at, late.event.act, late.lateness)
                    )
                yield
    return hazards


@dataclass(slots=True)
class _Replay:
    body: Body
    polls: list[int]
    hazards: Hazards
    groups: dict[Act, Groups] = field(default_factory=lambda: {Act.COPY: Groups(), Act.BULK_STORE: Groups()})
    grouped: deque[tuple[Event, Ticket]] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    bulk_loads: list[Event] = field(default_factory=list)
    stores: deque[Event] = field(default_factory=lambda: deque(maxlen=_REMEMBERED))
    """Since the last proxy fence."""
    uses: dict[_Moment, tuple[Event, list[_Flight]]] = field(default_factory=dict)
    visits: Counter[int] = field(default_factory=Counter)
    barriers: int = 0

    def run(self, moves: Traffic, trace: Trace) -> Work[None]:
        for event in moves.events(trace):
            if event.act is Act.CALL:  # It may wait, or fence.
                self.grouped.clear()
                self.bulk_loads.clear()
                self.stores.clear()
            else:
                self._follow_copies(event)
                self._follow_stores(event)
            yield

    def _follow_copies(self, event: Event) -> None:
        match event.act:
            case Act.LOAD | Act.STORE:
                self.visits[event.at] += 1
                self.uses[event.at, self.visits[event.at], self.barriers] = event, self._flights(event)
            case Act.COPY | Act.BULK_STORE:
                self.grouped.append((event, self.groups[event.act].start(event.at)))
            case Act.COMMIT | Act.BULK_COMMIT:
                self.groups[Act.COPY if event.act is Act.COMMIT else Act.BULK_STORE].commit()
            case Act.WAIT | Act.BULK_WAIT:
                groups = self.groups[Act.COPY if event.act is Act.WAIT else Act.BULK_STORE]
                groups.wait(event.at, self.body.instructions[event.at])
            case Act.WAIT_ALL:
                self.groups[Act.COPY].finish()
            case Act.BULK_LOAD:
                self.bulk_loads = [*self.bulk_loads[-_REMEMBERED:], event]
            case Act.POLL:
                # Any other mbarrier may pass on the news that another thread has waited.
                is_own = event.mbarrier is not None and any(
                    c.mbarrier == event.mbarrier for c in self.bulk_loads
                )
                self.bulk_loads = [
                    c for c in self.bulk_loads if is_own and c.mbarrier not in (None, event.mbarrier)
                ]
            case Act.BARRIER:
                self.barriers += 1
                self.bulk_loads = [c for c in self.bulk_loads if not self._may_poll_between(c.at, event.at)]

    def _may_poll_between(self, copy: int, barrier: int) -> bool:
        """Whether another thread may have waited for a copy before it came to a barrier."""
        return any(barrier < copy or poll < barrier for poll in self.polls)

    def _flights(self, use: Event) -> list[_Flight]:
        """The running copies that a load must not overtake, or a store."""
        act = Act.COPY if use.act is Act.LOAD else Act.BULK_STORE
        late = (_Flight(copy, self.groups[act].lateness(t)) for copy, t in self.grouped if copy.act is act)
        bulk = [_Flight(copy, None) for copy in self.bulk_loads] if use.act is Act.LOAD else []
        return [flight for flight in late if flight.lateness] + bulk

    def _follow_stores(self, event: Event) -> None:
        if event.act is Act.STORE:
            self.stores.append(event)
        elif event.act is Act.PROXY_FENCE:
            self.stores.clear()
        elif event.act in (Act.BULK_STORE, Act.PRODUCT):
            if store := next((each for each in self.stores if overlap(each.place, event.place)), None):
                self.hazards.unfenced.setdefault(event.at, store.at)
                self.stores.clear()  # The one that is missing would serve the next copies too.
