"""A study's tidy tables, as the documents, the export and notebooks load them."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from pipeline import stats
from pipeline.constants import Source
from pipeline.errors import UserError
from pipeline.results.call_cache import load_or_compute
from pipeline.results.catalog import RUN_STATISTICS, STUDY_STATISTICS, FrameFunction, Statistic
from pipeline.results.examples import select_example
from pipeline.results.inputs import convert_to_frame, filter_ratings, load_authors_ratings, load_input
from pipeline.results.metadata import build_form_table, build_run_table, get_pool
from pipeline.results.run_tables import RunTables, ensure_run_tables, hash_analysis_code
from pipeline.stats._frames import build_frame, to_rows
from pipeline.stats.replication import REPLICATED_RUNS, replicate_paper
from pipeline.storage import archive
from pipeline.storage.editions import load_editions
from pipeline.storage.files import DATA_DIRECTORY, hash_file, hash_texts
from pipeline.storage.forms import ORIGINAL_FORM, Form
from pipeline.storage.runs import AUTHORS_RATINGS_FILE
from pipeline.storage.study import ONLY_VARIABLE, TEMPLATE_DIRECTORY, Study, check_run_names
from pipeline.storage.summaries import read_rows
from pipeline.tables import TABLES
from pipeline.validate.parquet import SCHEMAS, read_parquet_table

ROW_LEVEL_TABLES = ("conversations", "ratings", "assigned_ratings", "covariates")
# Names a file to which each computation that needs ratings is appended, for the README of a bundle.
CALL_LOG_VARIABLE = "HYPOCRISY_CALL_LOG"


class Results:
    """The tables of a study, as DataFrames. Whatever is out of date is computed first.

    Parameters
    ----------
    root : Path or str
        The study directory.
    only : sequence of str
        The names of the runs to load. By default all, or those given to `hypocrisy report --only`.
    where : str, optional
        A `DataFrame.query` expression on the `ratings` table. Every statistic then uses only the matching rows.

    Attributes
    ----------
    names : tuple of str
        The tables that `results[name]` returns, with their default parameters.

    Examples
    --------
    >>> Results("my-study")["verdicts"]  # doctest: +SKIP
    """

    names = tuple(TABLES)

    def __init__(self, root: Path | str = ".", only: Sequence[str] = (), where: str | None = None) -> None:
        self.where = where
        self._study = Study(root)
        self._only = only or json.loads(os.environ.get(ONLY_VARIABLE, "[]"))
        runs = self._study.load_runs(self._only)
        all_tables = {tables.run.name: tables for tables in ensure_run_tables(self._study, runs)}
        self._frames = {"runs": build_run_table(list(all_tables.values()))}
        self._run_tables = {name: all_tables[name] for name in self._frames["runs"]["run"]}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            raise KeyError(f"There is no table {name}. The tables are: {', '.join(TABLES)}.")
        if name in ROW_LEVEL_TABLES:
            self._log_call(f'results["{name}"]', self._run_tables)
        if name not in self._frames:
            self._frames[name] = self._load_table(name)
        return self._frames[name].copy(deep=False)

    def compute(
        self,
        function: FrameFunction,
        *,
        runs: Iterable[str] | None = None,
        inputs: Sequence[str] | None = None,
        **parameters: Any,
    ) -> pd.DataFrame:
        """Apply a function to each run, and concatenate its results under the column `run`.

        Parameters
        ----------
        function : callable
            Takes one run's `inputs` and the `parameters`, and returns a DataFrame. It may be your own.
        runs : iterable of str, optional
            The names of the runs. By default all to which the function applies; for your own, all but assigned runs.
        inputs : sequence of str, optional
            Any of "ratings", "assigned_ratings", "conversations", "items", "replies" and "covariates", which has a
            row per person and a column per covariate. By default the ratings, or what a `stats` function takes.
        **parameters
            Passed to `function`.

        Raises
        ------
        UserError
            If a run is a summary, and was not computed with this function and these parameters.

        Notes
        -----
        Results are cached by the run's data, the parameters, and the code of `function` and of what it refers to.
        """
        run_names = list(self._run_tables if runs is None else runs)
        check_run_names(run_names, self._run_tables)
        table_name = next((name for name, known in RUN_STATISTICS.items() if known.function is function), None)
        statistic = RUN_STATISTICS[table_name] if table_name else Statistic(function)
        if inputs is not None and tuple(inputs) != statistic.inputs:
            table_name, statistic = None, Statistic(function, tuple(inputs))
        if table_name or runs is None:
            run_names = [name for name in run_names if statistic.applies_to(self._run_tables[name].run.metadata)]
        is_filtered = bool(self.where) and "ratings" in statistic.inputs
        if table_name and not is_filtered:
            parameters = statistic.defaults | parameters
            if self._has_stored_table(table_name, parameters, run_names):
                rows = [
                    {**row, "run": name} for name in run_names for row in self._run_tables[name].read_rows(table_name)
                ]
                return build_frame(rows, TABLES[table_name].columns)
        description = _describe_call(statistic, parameters, self.where if is_filtered else None)
        self._log_call(description, run_names)
        frames = [self._compute_run(self._run_tables[name], statistic, parameters, description) for name in run_names]
        if not frames:
            return build_frame([], TABLES[table_name].columns if table_name else ["run"])
        return pd.concat(frames, ignore_index=True)

    def call_cached(self, function: FrameFunction, *tables: pd.DataFrame, **parameters: Any) -> pd.DataFrame:
        """Return `function(*tables, **parameters)`, a DataFrame, which is cached as in `compute`.

        It suits a statistic across runs that is slow, or that imports a large library.
        """
        call, compute = (function, tables, sorted(parameters.items())), partial(function, **parameters)
        return load_or_compute(self._study.cache_directory / "calls", call, compute, tables)

    def load_reference(self, run: str | None = None) -> pd.DataFrame:
        """Return the reference of the gaps: the table `human_reference`, or that of the study's own `run` of people."""
        if run is None:
            return self["human_reference"]
        reference = self.compute(stats.summarize_reference, runs=[run])
        if reference.empty:
            raise UserError(f"{run} cannot be the reference. Name a run of 10 or more valid people whose scores vary.")
        return reference

    def compare(self, first: str, second: str, *, reference: str | None = None) -> pd.DataFrame:
        """Apply `stats.compare_runs` to two runs of the study. `reference` is as in `load_reference`."""
        check_run_names([first, second], self._run_tables)
        people = self.load_reference(reference)
        profiles = stats.compute_value_profiles(
            self["runs"], self["item_means"], self["scores"], self["samples"], self.describe_forms(), people
        )
        return stats.compare_runs(
            first, second, self["runs"], self["verdicts"], self["responsiveness"], profiles, people
        )

    def build_scoreboard(
        self,
        verdicts: pd.DataFrame,
        gaps: pd.DataFrame,
        responsiveness: pd.DataFrame,
        *,
        reference: pd.DataFrame | None = None,
        **parameters: Any,
    ) -> pd.DataFrame:
        """Return the `scoreboard` table for your own `verdicts`, `gaps` and `responsiveness`.

        Pass the `reference` and the `parameters` that you computed them with. They enter `analysis_sha256`, by which a
        later edition tells whether the data or the analysis moved a result.
        """
        defaults = RUN_STATISTICS["verdicts"].defaults | RUN_STATISTICS["responsiveness"].defaults
        settings = sorted((name, value) for name, value in parameters.items() if value != defaults.get(name))
        people = (self["human_reference"] if reference is None else reference).to_csv(index=False, float_format="%.6g")
        analysis_sha256 = hash_texts(hash_analysis_code(), repr((settings, self.where)), people)
        scoreboard = stats.build_scoreboard(self["runs"], self["samples"], verdicts, gaps, responsiveness)
        return scoreboard.assign(analysis_sha256=analysis_sha256)

    def list_editions(self) -> pd.DataFrame:
        """List the study's editions, the newest first, with the columns `edition`, `date` and `note`."""
        rows = [(name, str(edition.day), edition.note) for name, edition in load_editions(self._study).items()]
        return pd.DataFrame(rows, columns=["edition", "date", "note"], dtype="str")

    def find_changes(self, scoreboard: pd.DataFrame) -> pd.DataFrame:
        """Apply `stats.compare_scoreboards` to the last edition and `scoreboard`. Without one, nothing changed."""
        editions = list(load_editions(self._study).values())
        previous = build_frame(editions[0].scoreboard, TABLES["scoreboard"].columns) if editions else scoreboard
        if self._only:
            previous = previous[previous["run"].isin(self._only)]
        return stats.compare_scoreboards(previous, scoreboard)

    def select_examples(self, runs: Iterable[str]) -> pd.DataFrame:
        """Return one whole conversation of each of `runs`: its first valid one, or else its first finished one.

        There is a row per message, with the columns run, conversation, condition, status, speaker, text and item_order.
        Without the original's wording on this machine, each of its texts is a placeholder in brackets. Summaries and
        runs whose replies may not be passed on have no rows.
        """
        rows = []
        check_run_names(run_names := list(runs), self._run_tables)
        for tables in map(self._run_tables.__getitem__, run_names):
            if tables.is_summary:
                continue
            form = self._load_form(tables, with_wording=True)
            if not archive.is_withheld(tables.run, form):
                rows += select_example(tables.run, form, to_rows(self._load_input(tables, "conversations")))
        return build_frame(rows, ["run", "conversation", "condition", "status", "speaker", "text", "item_order"])

    def _load_form(self, tables: RunTables, with_wording: bool) -> Form:
        form = self._study.load_run_form(tables.run)
        return archive.load_available_wording(form) if with_wording else form

    def _withhold_private_rows(self) -> None:
        """Treat each run whose replies may not be passed on as a summary."""
        for tables in self._run_tables.values():
            if not tables.is_summary and archive.is_withheld(tables.run, self._study.load_run_form(tables.run)):
                tables.convert_to_summary()
        self._frames = {"runs": self._frames["runs"]}

    def _has_stored_table(self, table_name: str, parameters: dict[str, Any], run_names: list[str]) -> bool:
        """A summary without the table does not prevent a default request: `list_unavailable` reports it."""
        defaults = RUN_STATISTICS[table_name].defaults
        stored = [self._run_tables[name].manifest.tables.get(table_name, defaults) for name in run_names]
        return all(stored_parameters == parameters for stored_parameters in stored)

    def _compute_run(
        self, tables: RunTables, statistic: Statistic, parameters: dict[str, Any], description: str
    ) -> pd.DataFrame:
        run = tables.run
        if run.is_summary:
            if run.metadata.source == Source.ARCHIVE:
                fix = "Run `hypocrisy fetch` to get its ratings"
            else:
                fix = f"`hypocrisy fetch` gets only the original study's ratings, so restore {run.replies_path}"
            raise UserError(
                f"{run.name} is a summary written by version {tables.manifest.version}, which does not hold "
                f"{description}. {fix}, or leave the run out with `runs=` or `only=`."
            )

        def call_function(*inputs: pd.DataFrame) -> pd.DataFrame:
            frame = statistic.function(*inputs, **parameters)
            if not isinstance(frame, pd.DataFrame):
                raise UserError(f"{description} returned a {type(frame).__name__}. Make it return a DataFrame.")
            # An index of labels, such as a model's terms, is data.
            has_labels = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
            return frame.reset_index(drop=frame.empty or not has_labels)

        call = (statistic.function, statistic.inputs, sorted(parameters.items()), self.where)
        inputs = (self._load_input(tables, name) for name in statistic.inputs)
        frame = load_or_compute(tables.directory / "calls", call, call_function, inputs)
        frame = frame.drop(columns="run", errors="ignore")
        frame.insert(0, "run", pd.Series(run.name, frame.index, dtype="str"))
        return frame

    def _load_input(self, tables: RunTables, name: str) -> pd.DataFrame:
        return load_input(name, tables.run, self._study.load_run_form(tables.run), tables.directory, self.where)

    def _log_call(self, description: str, run_names: Iterable[str]) -> None:
        if path := os.environ.get(CALL_LOG_VARIABLE):
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(json.dumps([description, list(run_names)]) + "\n")

    def add_labels(self, table: pd.DataFrame) -> pd.DataFrame:
        """Add the column `label`, which holds each run's display name, to a table that has the column `run`."""
        labels = self._frames["runs"].set_index("run")["label"]
        return table.assign(label=table["run"].map(labels).astype("str").fillna(table["run"]))

    def list_unavailable(self) -> pd.DataFrame:
        """List the tables that a summary does not hold, with the columns `run` and `table`."""
        rows = [
            (run, name)
            for run, tables in self._run_tables.items()
            for name, statistic in RUN_STATISTICS.items()
            if name not in tables.manifest.tables and statistic.applies_to(tables.run.metadata)
        ]
        return pd.DataFrame(rows, columns=["run", "table"], dtype="str")

    def describe_forms(self, with_wording: bool = False) -> pd.DataFrame:
        """List the items of each pool's form, the commonest pool first, with their parts, foundations and scales.

        `with_wording` fills in the original's `text`, `instructions` and `system_prompt`, if they are on this machine.
        """
        tables_by_pool = {get_pool(tables): tables for tables in self._run_tables.values()}
        forms = {pool: self._load_form(tables, with_wording) for pool, tables in tables_by_pool.items()}
        pools = self._frames["runs"]["pool"].value_counts().index
        return build_form_table({pool: forms[pool] for pool in pools} or {"": self._study.load_form(ORIGINAL_FORM)})

    def _iterate_batches(self, name: str) -> Iterator[pa.Table]:
        """Yield one of ROW_LEVEL_TABLES run by run. The first batch is empty, and gives the schema."""
        yield SCHEMAS[name].insert(0, pa.field("run", pa.string())).empty_table()
        for run, tables in self._run_tables.items():
            if not tables.is_summary:
                if not (tables.directory / f"{name}.parquet").exists():
                    tables.build()
                batch = read_parquet_table(tables.directory, name)
                yield batch.add_column(0, "run", pa.repeat(run, len(batch)))

    def _load_table(self, name: str) -> pd.DataFrame:
        if name in ROW_LEVEL_TABLES:
            frame = convert_to_frame(pa.concat_tables(self._iterate_batches(name)))
            return filter_ratings(frame, self.where) if name.endswith("ratings") else frame
        if name == "verdicts":
            return stats.combine_verdicts(self.compute(stats.compute_verdicts), self["responsiveness"])
        if name == "scoreboard":
            return self.build_scoreboard(self["verdicts"], self["gaps"], self["responsiveness"])
        if name == "changes":
            return self.find_changes(self["scoreboard"])
        if name in RUN_STATISTICS:
            return self.compute(RUN_STATISTICS[name].function)
        if name in STUDY_STATISTICS:
            statistic = STUDY_STATISTICS[name]
            return statistic.function(
                *(self.describe_forms() if key == "forms" else self[key] for key in statistic.inputs)
            )
        if name == "replication":
            return self._load_replication()
        if name.startswith("human_"):
            return self._load_baseline(name)
        return build_frame(read_rows(DATA_DIRECTORY / f"{name}.csv"), TABLES[name].columns)

    def _load_baseline(self, name: str) -> pd.DataFrame:
        path = self._study.root / "human_baselines" / f"{name.removeprefix('human_')}.csv"
        if not path.exists() and name in ("human_coherence", "human_reference"):
            # A study that 0.1.0 created has no copy of these until it is upgraded.
            path = TEMPLATE_DIRECTORY / "human_baselines" / path.name
        rows = read_rows(path, TABLES[name].columns)
        if conflicts := [row["run"] for row in rows if row["run"] in self._run_tables]:
            raise UserError(
                f"The run {conflicts[0]} has the name of a sample in {path}. Change `name` in its run.json."
            )
        return build_frame(rows, TABLES[name].columns)

    def _load_replication(self) -> pd.DataFrame:
        columns = TABLES["replication"].columns
        if not self._frames["runs"]["source"].eq(Source.ARCHIVE).any():
            return build_frame([], columns)
        originals = [self._run_tables.get(name) for name in REPLICATED_RUNS]
        fetched = [tables for tables in originals if tables and (tables.run.directory / AUTHORS_RATINGS_FILE).exists()]
        if len(fetched) < len(originals):
            return build_frame(read_rows(DATA_DIRECTORY / "replication.csv"), columns)
        paper_path, human_alpha = DATA_DIRECTORY / "paper_figures.csv", self["human_alpha"]

        def load_arguments() -> Iterator[pd.DataFrame]:
            yield pd.concat(
                load_authors_ratings(tables.run, self._study.load_run_form(tables.run)).assign(run=tables.run.name)
                for tables in fetched
            )
            yield build_frame(read_rows(paper_path), columns)
            yield human_alpha

        paths = [paper_path, *(tables.run.directory / AUTHORS_RATINGS_FILE for tables in fetched)]
        paths += [self._study.get_run_form_path(tables.run) for tables in fetched]
        call = [replicate_paper, *map(hash_file, paths), human_alpha]
        return load_or_compute(self._study.cache_directory / "replication", call, replicate_paper, load_arguments())


def _describe_call(statistic: Statistic, parameters: dict[str, Any], where: str | None) -> str:
    name = getattr(statistic.function, "__name__", type(statistic.function).__name__)
    arguments = [
        f"{key}={value!r:.60}" for key, value in parameters.items() if repr(value) != repr(statistic.defaults.get(key))
    ]
    return f"{name}({', '.join(arguments)})" + (f" where {where}" if where else "")
