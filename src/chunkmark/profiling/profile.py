"""Where a workload's time goes, from a trace of all its threads.

Only the time inside the benchmark's own calls counts, so setup and teardown are left out. A thread is idle if
its innermost Python frame is one of the standard library's waits. A thread that waits elsewhere looks busy.
"""

import math
import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from chunkmark.render.columns import columns
from chunkmark.render.units import human

Frame = tuple[str, str]  # a function and its file
CallStack = tuple[Frame, ...]
Span = tuple[float, float]

WAITING = ("all Python threads wait", "for input, output or native threads")

_MARKER = "profiled_call"
_WAITS = {
    *((name, "threading.py") for name in ("wait", "join", "_wait_for_tstate_lock")),
    *(("_worker", "thread.py"), ("get", "queue.py"), ("select", "selectors.py")),
}
_EXTENSION = re.compile(r"\w+(?=\.(cpython|abi3|pyx))")
_ROWS = 12


@dataclass(frozen=True)
class Profile:
    wall: float  # seconds a call
    stacks: Mapping[CallStack, float]  # seconds a call, summed over threads

    @property
    def frames(self) -> dict[str, float]:
        """The time of each innermost Python frame, with the extension module that it called."""
        totals: defaultdict[str, float] = defaultdict(float)
        for stack, seconds in self.stacks.items():
            place = _innermost_python(stack)
            modules = (_EXTENSION.match(file.rpartition("/")[2]) for _, file in stack[place:])
            called = next((f" -> {found[0]}" for found in modules if found), "")
            totals[label(stack[place]) + called] += seconds
        return dict(totals)


def label(frame: Frame) -> str:
    return f"{frame[0]} ({frame[1]})"


def _innermost_python(stack: CallStack) -> int:
    return max((at for at, (_, file) in enumerate(stack) if file.endswith(".py")), default=0)


def _is_idle(stack: CallStack) -> bool:
    name, file = stack[_innermost_python(stack)]
    return (name.rpartition(".")[2], file.rpartition("/")[2]) in _WAITS


def _stretches(events: Iterable[Mapping[str, Any]]) -> Iterator[tuple[Span, CallStack]]:
    """Each stretch of time in which a thread's stack stayed the same."""
    stacks: defaultdict[int, list[Frame]] = defaultdict(list)
    since: dict[int, float] = {}
    for event in events:
        stack, now = stacks[event["tid"]], event["ts"] / 1e6
        if stack and now > since[event["tid"]]:
            yield (since[event["tid"]], now), tuple(stack)
        since[event["tid"]] = now
        if event["ph"] == "B":
            file = re.sub(r".*/(site-packages|lib/python[\d.]+)/", "", event["args"]["filename"])
            stack.append((event["name"], file.rpartition("/")[2] if file.startswith("/") else file))
        else:
            stack.pop()


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def of(events: Iterable[Mapping[str, Any]], calls: int) -> Profile:
    stretches = list(_stretches(events))
    windows = _merged(span for span, stack in stretches if _MARKER in (name for name, _ in stack))
    starts = [start for start, _ in windows]
    totals = list(accumulate((end - start for start, end in windows), initial=0.0))

    def until(moment: float) -> float:
        at = bisect_right(starts, moment) - 1
        return totals[at] + min(moment, windows[at][1]) - starts[at] if at >= 0 else 0

    busy = [(span, stack) for span, stack in stretches if not _is_idle(stack)]
    stacks: defaultdict[CallStack, float] = defaultdict(float)
    for (start, end), stack in busy:
        names = [name for name, _ in stack]
        own = stack[names.index(_MARKER) + 1 :] if _MARKER in names else stack
        stacks[own or stack[-1:]] += until(end) - until(start)
    stacks[(WAITING,)] = totals[-1] - sum(
        until(end) - until(start) for start, end in _merged(s for s, _ in busy)
    )
    return Profile(
        totals[-1] / calls, {stack: total / calls for stack, total in stacks.items() if total > 1e-9}
    )


def with_native(profile: Profile, native: Profile) -> Profile:
    """Each Python frame's time, shared out among the native code that a second recording saw it call."""
    callees: defaultdict[Frame, Counter[CallStack]] = defaultdict(Counter)
    for stack, seconds in native.stacks.items():
        place = _innermost_python(stack)
        callees[stack[place]][stack[place + 1 :]] += math.ceil(seconds * 1e9)
    stacks: dict[CallStack, float] = {}
    for stack, seconds in profile.stacks.items():
        weights = callees[stack[-1]] or Counter({(): 1})
        stacks |= {stack + tail: seconds * weight / weights.total() for tail, weight in weights.items()}
    return Profile(profile.wall, stacks)


def table(names: Sequence[str], profiles: Sequence[Profile]) -> str:
    """The top frames of one profile or, of two, those whose time moved most."""
    frames = [profile.frames for profile in profiles]
    times = {name: [found.get(name, 0.0) for found in frames] for found in frames for name in found}
    top = sorted(times, key=lambda name: -abs(times[name][0] - sum(times[name][1:])))[:_ROWS]
    walls = [profile.wall for profile in profiles]
    rows = [[*names, "change" if len(names) > 1 else "share", "frame"]]
    for name, seconds in [("a whole call, by the clock", walls), *((name, times[name]) for name in top)]:
        change = seconds[-1] - seconds[0]
        moved = ("-" if change < 0 else "+") + human(abs(change), "seconds")
        last = moved if len(names) > 1 else f"{seconds[0] / walls[0]:.0%}"
        rows.append([*(human(value, "seconds") for value in seconds), last, name])
    return columns(rows, to_the_right=range(len(names) + 1))
