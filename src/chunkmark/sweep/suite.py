"""The public entry to a sweep. Modules that are slow to import, such as pandas, are imported on first use."""

from typing import TYPE_CHECKING, Any

from chunkmark.model.sample import MACHINE_BOUND
from chunkmark.sweep.options import SweepOptions

if TYPE_CHECKING:
    import pandas as pd

    from chunkmark.sweep.plan import SweepPlan


class BenchmarkSuite(SweepOptions):
    """Writes and reads an array in every combination of chunks, shards, codec and Dask setup.

    The arguments are the options of `chunkmark sweep`, with the same defaults. `network` is a name or a file,
    `link` holds the other S3 options, `like_endpoint` says where an `s3://` array is, and `say` receives the
    progress. Bad arguments raise `InputError`, here or at the start of `run`.
    """

    _plan: "SweepPlan | None" = None  # that of the last call of `run`

    def run(self) -> "pd.DataFrame":
        """Run the sweep, and return a row for each run, in the order in which they ran.

        If the sweep is interrupted, the files are written for the finished rows before the exception goes on.
        """
        import pandas as pd

        from chunkmark.sweep import prepare, tables
        from chunkmark.sweep.rows import in_words

        rows: list[dict[str, Any]] = []
        unfinished = self.output_dir / tables.UNFINISHED
        try:
            with prepare.prepared(self) as runner:
                self._plan = runner.plan
                total = len(runner.plan.layouts) * len(runner.setups) * self.n_reps
                for result in runner.results(self.n_reps):
                    rows.append(result.to_dict())
                    tables.append(unfinished, rows[-1], anew=len(rows) == 1)
                    self.say(f"{len(rows)}/{total} {in_words(result, verbose=self.verbose)}")
        except BaseException:
            if self._plan and rows:
                self._plan.cautions.append(f"The sweep ended early, after {len(rows)} of {total} runs.")
                self.generate_report(pd.DataFrame(rows))
                unfinished.unlink(missing_ok=True)
            raise
        unfinished.unlink(missing_ok=True)
        if bound := sum(bool(row["machine_bound"]) for row in rows):
            runner.plan.cautions.append(f"{bound} of {total} runs are {MACHINE_BOUND}.")
        return pd.DataFrame(rows)

    def generate_report(self, df: "pd.DataFrame") -> None:
        """Write the two tables and the page into `output_dir`, and print the recommendation."""
        from chunkmark.sweep import report

        print(report.write(df, self.output_dir, self._plan, self.patch, self.weights))
