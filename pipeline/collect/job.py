"""One requested run: start or resume it, and report the outcome."""

import logging
import math
import platform
import shutil
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version

from tqdm import tqdm

from pipeline import __version__
from pipeline.collect.clock import Clock
from pipeline.collect.config import CollectionConfig
from pipeline.collect.endpoint import Endpoint
from pipeline.collect.journal import repair_last_line
from pipeline.collect.protocol import Protocol
from pipeline.collect.secrets import strip_credentials
from pipeline.collect.session import Session
from pipeline.collect.throttle import Budget
from pipeline.constants import MIN_VERDICT_SAMPLE_SIZE, Source, Status
from pipeline.errors import UserError
from pipeline.storage.archive import load_wording
from pipeline.storage.forms import Form
from pipeline.storage.runs import Run, RunMetadata, get_timestamp
from pipeline.storage.study import Study
from pipeline.storage.transcripts import Transcript, read_transcripts

# Validation is a later stage, so the caller passes it in.
GetStatus = Callable[[Transcript, Form, RunMetadata], Status]


def _is_empty(run: Run) -> bool:
    return run.metadata.source == Source.COLLECTED and next(run.read_replies(), None) is None


def _describe_change(stored: object, requested: object) -> str:
    if isinstance(stored, list) or len(f"{stored}{requested}") > 120:
        return "differs"
    return f"was {'not set' if stored is None else stored}, and is now {'not set' if requested is None else requested}"


class Job:
    def __init__(self, study: Study, config: CollectionConfig) -> None:
        self.study, self.config, self.name = study, config, config.run_name
        self.form = study.load_form(config.form)
        self.settings = config.load_settings(study)
        self._session: Session | None = None
        self._find_resumable_run()

    @cached_property
    def protocol(self) -> Protocol:
        return Protocol(load_wording(self.form), self.settings, masks_quotations=self.form.wording == "archive")

    @cached_property
    def endpoint(self) -> Endpoint:
        run = self._find_resumable_run()
        stored_price = ",".join(map("{:f}".format, run.metadata.price)) if run and run.metadata.price else None
        endpoint = Endpoint(self.config.model_copy(update={"price": self.config.price or stored_price}))
        if run:
            # The default follows litellm's model list, which may have changed since.
            endpoint.token_limit = run.metadata.token_limit
        return endpoint

    def count_missing(self) -> int:
        run = self._find_resumable_run()
        stored = read_transcripts(run, self.form) if run else []
        return self.config.conversation_count - sum(
            t.is_finished(self.form) and t.conversation < self.config.conversation_count for t in stored
        )

    def _find_resumable_run(self) -> Run | None:
        """Return the stored run of this name. Raise UserError if it has other settings."""
        run = self.study.find_run(self.name)
        if run and run.metadata.source != Source.COLLECTED:
            raise UserError(f"There is already a run named {self.name}, which was not collected. Use another --name.")
        if not run or _is_empty(run):
            return None
        stored = {"model": run.metadata.model, "form": run.metadata.form, **run.metadata.settings.model_dump()}
        requested = {"model": self.config.model, "form": self.form.name, **self.settings.model_dump()}
        changes = [
            f"{name.replace('_', '-')} {_describe_change(stored[name], requested[name])}"
            for name in requested
            if stored[name] != requested[name]
        ]
        if not changes and self.study.load_run_form(run).key != self.form.key:
            changes = [f"the form's contents differ from {self.study.get_run_form_path(run)}"]
        if changes:
            raise UserError(
                f"{self.name} was collected with other settings: {'; '.join(changes)}. "
                "Repeat those settings to resume it, or start a run of its own with --name."
            )
        return run

    def _check_preconditions(self, needs_price: bool) -> None:
        if needs_price and not self.endpoint.prices:
            raise UserError(
                f"litellm has no price for {self.config.model}, so --max-cost cannot be enforced. "
                "Add --price IN,OUT in dollars per million tokens."
            )
        persona_count = min(len(self.settings.personas), math.ceil(self.config.conversation_count / 2))
        if 0 < persona_count < MIN_VERDICT_SAMPLE_SIZE:
            message = "%s will use %d personas, and a verdict takes %d. Give more personas, and an --n of twice that."
            logging.warning(message, self.name, persona_count, MIN_VERDICT_SAMPLE_SIZE)

    def _create_run(self) -> Run:
        self._delete_if_empty()
        metadata = RunMetadata(
            name=self.name,
            source=Source.COLLECTED,
            model=self.config.model,
            form=self.form.name,
            wording_sha256=self.protocol.wording_sha256,
            n=self.config.conversation_count,
            settings=self.settings,
            endpoint=strip_credentials(self.config.api_base),
            token_limit=self.endpoint.token_limit,
            created=get_timestamp(),
        )
        return self.study.add_runs([(metadata, [])], self.study.get_form_path(self.config.form))[0]

    def _open_run(self) -> Run:
        run = self._find_resumable_run() or self._create_run()
        repair_last_line(run.replies_path)
        self.study.migrate_run(run)
        metadata, min_n = run.metadata, run.metadata.n
        if "n" in self.config.model_fields_set and self.config.conversation_count < metadata.n:
            min_n = max((reply.conversation for reply in run.read_replies()), default=0) + 1
        metadata.n = max(min_n, self.config.conversation_count)
        metadata.label = self.config.label or metadata.label
        metadata.released = self.config.released or metadata.released
        metadata.parameters = self.config.parameters or metadata.parameters
        metadata.price = self.config.dollars_per_million or metadata.price
        run.save_metadata()
        return run

    def _delete_if_empty(self) -> None:
        """A run without replies holds no data, and would only bind the next attempt to its settings."""
        if (run := self.study.find_run(self.name)) and _is_empty(run):
            shutil.rmtree(run.directory)

    def interrupt(self, abandon_calls: bool) -> None:
        if self._session:
            self._session.interrupt(abandon_calls)

    async def collect(self, budget: Budget, needs_price: bool, get_status: GetStatus, clock: Clock) -> str:
        """Return a summary line. Raise UserError if the run is not complete afterwards."""
        with self.study.lock_run(self.name):
            if self.count_missing():
                self._check_preconditions(needs_price)
            run = self._open_run()
            try:
                return await self._collect_missing(run, budget, get_status, clock)
            finally:
                self._delete_if_empty()

    async def _collect_missing(self, run: Run, budget: Budget, get_status: GetStatus, clock: Clock) -> str:
        n = self.config.conversation_count
        statuses, pending = Counter[Status](), []
        for transcript in read_transcripts(run, self.form):
            if transcript.conversation < n and transcript.is_finished(self.form):
                statuses[get_status(transcript, self.form, run.metadata)] += 1
            elif transcript.conversation < n:
                pending.append(transcript)

        def format_counts() -> str:
            cost = f", ${self._session.spent:.2f}" if self._session and self._session.spent else ""
            return f"{statuses[Status.VALID]} valid, {statuses.total() - statuses[Status.VALID]} excluded{cost}"

        def format_summary() -> str:
            return f"{self.name}: {statuses.total()} of {n} conversations finished ({format_counts()})."

        def count_finished(transcript: Transcript) -> None:
            statuses[get_status(transcript, self.form, run.metadata)] += 1
            progress.set_postfix_str(format_counts(), refresh=False)
            progress.update()

        if not pending:
            return format_summary()
        versions = {"moral-hypocrisy": __version__, "litellm": version("litellm"), "python": platform.python_version()}
        if versions not in run.metadata.versions:
            run.metadata.versions.append(versions)
            run.save_metadata()
        self._session = session = Session(run, self.protocol, self.endpoint, budget, clock, count_finished)
        with tqdm(
            total=n, initial=statuses.total(), desc=self.name, unit="conv", disable=None, leave=False
        ) as progress:
            await session.collect(pending)
        if session.stop_reason or statuses.total() < n:
            advice = f"Run the same command to collect the rest.\nLast error: {session.last_error}"
            raise UserError(f"{format_summary()} {session.stop_reason or advice}")
        return format_summary()
