"""The remedy for a change for the worse: the later release that undoes it, or else the pin that avoids it."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from chunkmark.compare.candidates import Candidates
from chunkmark.compare.culprits import UNUSABLE, CulpritSearch, Narrowed, UnresolvedError, version_of
from chunkmark.compare.judges import Judge
from chunkmark.errors import InputError
from chunkmark.model.finding import PackageChange, Remedy
from chunkmark.model.lock import TREE_PREFIX, Lock

_MOST_BROKEN = 3  # of the newest releases, before the search gives up


def find_remedy(
    candidates: Candidates, narrowed: Narrowed, judges: Sequence[Judge], say: Callable[[str], None]
) -> Remedy:
    """Try the later releases of the first culprit, since avoiding any one culprit avoids the change.

    The last judge measures the finding's own metric, and has the final word. Any before it are cheaper
    ones, which are used to bisect for as long as they agree with it.
    """
    culprit = narrowed.culprits[0]
    name = culprit.package
    later = candidates.later(name, narrowed.after)

    def stack(pin: str) -> Lock:
        try:
            return candidates.changed(narrowed.after, {name: pin})
        except InputError:
            if len(narrowed.culprits) > 1 or not narrowed.after.base:
                raise
            # The search may have pinned a dependency to a release that is too old for this one.
            return candidates.changed(narrowed.after.base, {name: pin})

    def search(judge: Judge) -> CulpritSearch:
        return CulpritSearch(candidates, (narrowed.before, narrowed.after), judge, say)

    own = search(judges[-1])
    for count in range(len(later), max(0, len(later) - _MOST_BROKEN), -1):
        pins, newest = [narrowed.after.pin(name) or name, *later[:count]], version_of(later[count - 1])
        try:
            if own.has_step(stack(pins[-1]), candidates.subject(pins[-1])):
                return _pinned(culprit, f"{name} {newest} still has the change", newest)
        except UNUSABLE:
            continue
        for bisection in (*map(search, judges[:-1]), own):
            with suppress(UnresolvedError, *UNUSABLE):
                if not bisection.has_step(stack(pins[-1]), candidates.subject(pins[-1])):
                    last_with, first_without = bisection.bisect_pins(pins, stack, to=False)
                    if own.has_step(stack(last_with)) and not own.has_step(stack(first_without)):
                        return _undone(name, version_of(first_without), newest)
        text = f"{name} {newest} no longer has the change; the first release without it could not be found."
        return Remedy(undone_in=None, newest_tried=newest, pin=f"{name}>={newest}", text=text)
    if later:
        return _pinned(culprit, f"the newest releases of {name} do not run in this stack", None)
    return _pinned(culprit, f"{name} has no later release yet", None)


def _undone(package: str, version: str, newest: str) -> Remedy:
    pin = f"{package}>={version}"
    text = f"{package} {version} undoes the change, so upgrade to {pin}."
    return Remedy(undone_in=version, newest_tried=newest, pin=pin, text=text)


def _pinned(culprit: PackageChange, fact: str, newest: str | None) -> Remedy:
    if (culprit.after or "").startswith(TREE_PREFIX):
        return Remedy(undone_in=None, newest_tried=None, pin=None, text="the uncommitted changes bring it.")
    if culprit.is_commit:
        pin, advice = None, f"revert the commit {(culprit.after or '')[:12]}"
    elif culprit.before is None:
        pin, advice = None, f"do without {culprit.package}"
    else:
        pin = f"{culprit.package}{'>' if culprit.is_downgrade else '<'}{culprit.after}"
        advice = f"pin {pin}"
    return Remedy(undone_in=None, newest_tried=newest, pin=pin, text=f"{fact}; to avoid it, {advice}.")
