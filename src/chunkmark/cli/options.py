"""Options that several commands share, and what they stand for."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from chunkmark.compare.result import Rules
from chunkmark.errors import InputError
from chunkmark.model.metrics import METRICS, Metric
from chunkmark.model.network import Network
from chunkmark.model.workload import SIZES
from chunkmark.runner import catalogue
from chunkmark.runner.dataset import Dataset
from chunkmark.runner.instructions import instruction_counter
from chunkmark.runner.own_code import Script, check_is_python
from chunkmark.runner.tasks import Selection
from chunkmark.stacks.names import Stacks
from chunkmark.stacks.snapshots import Snapshots
from chunkmark.storage import addresses, network_file, own_bucket
from chunkmark.workspace import Workspace

Command = TypeVar("Command", bound=Callable[..., Any])


class Positive(click.types.FloatParamType):
    """Click's own range lets `nan` through."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text: Any = str(value).strip().removesuffix("%")
        number = super().convert(text, param, ctx)
        if not 0 < number < math.inf:
            self.fail(f"{value} is not a number above 0.", param, ctx)
        return float(number)


def _group(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


catalogue_options = _group(
    click.option("--size", type=click.Choice(SIZES, case_sensitive=False), default="small"),
    click.option("--bench", metavar="REGEX", multiple=True, help="Only matching workloads; may be repeated."),
)
s3_options = _group(
    click.option(
        "--network",
        metavar="region|internet|plain|FILE",
        help="The network in front of our server.  [default: region]",
    ),
    click.option("--latency-ms", type=float, help="The round trip to S3. Alone, it means --network plain."),
    click.option(
        "--bandwidth-mbps", type=float, help="A cap in Mbit/s each way. Alone, it means --network plain."
    ),
    click.option("--s3-url", metavar="s3://BUCKET/PREFIX", help="Your own bucket, in place of our server."),
    click.option("--s3-endpoint", metavar="URL", help="Where that bucket or the dataset is, if not on AWS."),
)
anonymous_option = click.option(
    "--anonymous", is_flag=True, help="Read your store from a public bucket, whatever credentials you have."
)
workload_options = _group(
    catalogue_options,
    click.option(
        "--file",
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        help="A file or folder of your asv benchmarks or pytest-benchmark tests; may be repeated.",
    ),
    click.option(
        "--script",
        metavar="'FILE.py [ARGUMENT]...'",
        multiple=True,
        help="A plain script of your own, quoted together with its arguments; may be repeated.",
    ),
    click.option("--dataset", metavar="PATH_OR_URL", help="Open, load and copy your own store."),
    click.option("--sample-mb", type=Positive(), help="The most of it to load.  [default: 1000, or less]"),
    anonymous_option,
    s3_options,
)
with_option = click.option(
    "--with",
    "extras",
    metavar="PACKAGE",
    multiple=True,
    help="Add this package's newest release of each stack's date; may be repeated.",
)
verdict_options = _group(
    click.option(
        "--metric",
        type=click.Choice(list(METRICS), case_sensitive=False),
        default="time",
        help="What the verdict is about.",
    ),
    click.option("--threshold", type=Positive(), default=Rules.threshold * 100, metavar="PERCENT"),
    click.option(
        "--pairs", type=click.IntRange(3, 1000), default=Rules.pairs, help="Most pairs of processes."
    ),
    click.option("--budget", type=Positive(), default=Rules.seconds, help="Seconds for a workload, roughly."),
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    click.option("--markdown", is_flag=True, help="Print Markdown."),
)


def network(
    latency_ms: float | None,
    bandwidth_mbps: float | None,
    s3_url: str | None,
    s3_endpoint: str | None,
    dataset: str | None = None,
    network: str | None = None,
    **_: object,
) -> Network:
    if s3_url is None:
        if s3_endpoint is not None and not (dataset or "").startswith("s3://"):
            raise InputError("--s3-endpoint needs --s3-url s3://BUCKET/PREFIX, to say where to work.")
        return network_file.chosen(network, latency_ms, bandwidth_mbps)
    addresses.refuse_http(s3_url, "--s3-url")
    if latency_ms or bandwidth_mbps is not None or network is not None:
        raise InputError(
            "your own bucket is reached directly: leave out --network, --latency-ms and --bandwidth-mbps."
        )
    endpoint = None if s3_endpoint is None else own_bucket.checked_endpoint(s3_endpoint)
    return Network(0, None, own_bucket.checked_url(s3_url), endpoint)


def selection(
    bench: tuple[str, ...],
    size: str,
    file: tuple[Path, ...],
    dataset: str | None,
    sample_mb: float | None,
    s3_endpoint: str | None,
    script: tuple[str, ...] = (),
    anonymous: bool = False,
    **_: object,
) -> Selection:
    files = list({path.resolve(): path for path in file}.values())
    for path in filter(Path.is_file, files):
        check_is_python(path)
    if anonymous and dataset is None:
        raise InputError(
            "--anonymous is about a dataset's bucket, so it needs --dataset s3://BUCKET/PATH, or gs:// or az://."
        )
    scripts = list(dict.fromkeys(map(Script.parse, script)))
    names = [path.stem for path in (*files, *(one.file for one in scripts))]
    if len(set(names)) < len(names):
        raise InputError(
            "two of the files have one name, and so would their workloads: rename one, or give one at a time."
        )
    endpoint = own_bucket.checked_endpoint(s3_endpoint) if s3_endpoint and "://" in (dataset or "") else None
    own = None if dataset is None else Dataset(dataset, sample_mb, endpoint, anonymous)
    return Selection(catalogue.compile_patterns(bench), size, files, own, scripts)


def stacks(
    workspace: Workspace, say: Callable[[str], None], chosen: Selection, extras: Iterable[str]
) -> Stacks:
    """Stacks that have the packages of `--with`, and those that the chosen scripts depend on."""
    snapshots = Snapshots(workspace)
    return Stacks(snapshots, say, extras, chosen.dependencies(snapshots.requirements.since, say))


def rules(
    metric: Metric, threshold: float, pairs: int, budget: float, as_json: bool, markdown: bool, **_: object
) -> Rules:
    if as_json and markdown:
        raise InputError("--json and --markdown exclude each other.")
    if metric == "instructions":
        instruction_counter()  # if there is none, say so before any stack is built
    return Rules(threshold / 100, pairs, budget, metric=metric)
