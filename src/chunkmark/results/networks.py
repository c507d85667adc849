"""Which stored results hold under a network.

A workload that never touches our server is the same under every network. Its curve stays in the files of
the network under which it began, and the other networks read and extend it there.
"""

from collections.abc import Iterable, Sequence

from chunkmark.model.network import Network
from chunkmark.results.timings import StoredResult


def server_use(results: Iterable[StoredResult]) -> dict[str, bool]:
    """By a workload's label, whether it uses the server in any stack. It is absent if no result tells."""
    uses: dict[str, bool] = {}
    for result in results:
        if result.uses_server is not None:
            uses[result.workload.label] = uses.get(result.workload.label, False) or result.uses_server
    return uses


def under(results: Sequence[StoredResult], network: Network) -> list[StoredResult]:
    """The network's own results, and then those of local workloads that it lacks and another network has."""
    own = [result for result in results if result.network == network]
    uses = server_use(results)
    borrowed = {
        _place(result): result
        for result in results
        if uses.get(result.workload.label) is False and network.shares_local_results_with(result.network)
    }
    for result in own:
        borrowed.pop(_place(result), None)
    return [*own, *borrowed.values()]


def _place(result: StoredResult) -> tuple[object, ...]:
    return result.machine, result.identity, result.python, result.extras, result.workload.label
