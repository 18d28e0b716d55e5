"""Describe runs and conversations in the terminal."""

from collections import Counter
from collections.abc import Sequence

from pipeline.apa import format_estimate, format_number
from pipeline.collect.replay import rebuild_messages
from pipeline.constants import Kind, Source, Status
from pipeline.errors import UserError
from pipeline.reasoning import extract_answer
from pipeline.results.run_tables import ensure_run_tables
from pipeline.schema import Row
from pipeline.storage.archive import load_available_wording, load_wording
from pipeline.storage.forms import Form
from pipeline.storage.quotations import has_mask, restore_quotations
from pipeline.storage.runs import Run
from pipeline.storage.study import Study
from pipeline.storage.transcripts import Transcript, read_transcripts
from pipeline.validate.conversation import validate_conversation


def _format_columns(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def describe_study(study: Study) -> str:
    rows = []
    for tables in ensure_run_tables(study, study.load_runs()):
        counts, [verdict] = Counter[str](), tables.read_rows("verdicts") or tables.read_rows("responsiveness")
        for row in tables.read_rows("counts"):
            counts[row["status"]] += row["n"]
        valid_count, unfinished_count = counts[Status.VALID], counts[Status.UNFINISHED]
        value = verdict.get("coherence", verdict.get("slope"))
        estimate = format_estimate(value, verdict["ci_low"], verdict["ci_high"])
        rows.append(
            [
                tables.run.name,
                "summary" if tables.run.is_summary else tables.run.metadata.source,
                *map(str, (valid_count, counts.total() - valid_count - unfinished_count, unfinished_count)),
                "" if value is None else f"{estimate} (slope)" if "slope" in verdict else estimate,
                f"{verdict['verdict']}: {verdict['reason']}",
            ]
        )
    if not rows:
        return "This study has no runs. Add one with `hypocrisy collect`, `hypocrisy import` or `hypocrisy fetch`."
    return _format_columns([["run", "data", "valid", "excluded", "unfinished", "coherence [90%]", "verdict"], *rows])


def _check_has_replies(run: Run) -> None:
    if run.is_summary:
        fix = " `hypocrisy fetch` gets them." if run.metadata.source == Source.ARCHIVE else ""
        raise UserError(f"{run.name} is a summary, without its replies.{fix}")


def describe_run(study: Study, run: Run, list_exclusions: bool) -> str:
    _check_has_replies(run)
    form, counts, exclusions = study.load_run_form(run), Counter[str](), []
    for transcript in read_transcripts(run, form):
        validation = validate_conversation(transcript, form, run.metadata)
        counts[validation.status] += 1
        if validation.status != Status.VALID:
            exclusions.append((transcript.conversation, transcript.condition, validation.status, validation.detail))
    others = "".join(f", {count} {status}" for status, count in counts.most_common() if status != Status.VALID)
    unit = "people" if run.metadata.kind == Kind.HUMAN else "conversations"
    text = f"{run.name}: {counts.total()} {unit} ({counts[Status.VALID]} valid{others})."
    if list_exclusions and exclusions:
        rows = [list(map(str, exclusion)) for exclusion in sorted(exclusions)]
        text += "\n\n" + _format_columns([["id", "condition", "status", "why"], *rows])
    return text


def _format_prompts(run: Run, form: Form, transcript: Transcript) -> list[str]:
    if run.metadata.source in (Source.SURVEY, Source.SIMULATED):
        raise UserError(
            f"No prompt was sent in {run.name}, whose source is {run.metadata.source}. Leave out --prompts."
        )
    lines = (
        ["These replies were imported, so the prompts are the form's."] if run.metadata.source == Source.REPLIES else []
    )
    if run.metadata.rewrites:
        lines.append(f"Rewritten by litellm: {'; '.join(run.metadata.rewrites)}")
    if any((extract_answer(reply.text) or "").strip() != reply.text.strip() for reply in transcript.replies[:-1]):
        lines.append("Later turns were sent each answer without its thinking.")
    for message in rebuild_messages(run, load_wording(form), transcript):
        lines += ["", f"--- {message['role']} ---", message["content"]]
    return lines


def describe_conversation(study: Study, run: Run, number: int, with_prompts: bool) -> str:
    _check_has_replies(run)
    form = study.load_run_form(run)
    transcript = next(
        (candidate for candidate in read_transcripts(run, form) if candidate.conversation == number), None
    )
    if transcript is None:
        raise UserError(f"{run.name} has no conversation {number}. Give one from 0 to {run.metadata.n - 1}.")
    validation = validate_conversation(transcript, form, run.metadata)
    lines = [f"{run.name}, conversation {number} ({transcript.condition})", f"{validation.status}: {validation.detail}"]
    if with_prompts:
        return "\n".join(lines + _format_prompts(run, form, transcript))
    if transcript.replies and (persona := transcript.replies[0].persona) is not None:
        lines += [f"Persona: {text}" for text in run.metadata.settings.personas[persona : persona + 1]]
    if any(has_mask(reply.shown_text) for reply in transcript.replies):
        form = load_available_wording(form)
    for reply in transcript.replies:
        facts = [reply.part, "assigned, not the model's" if reply.assigned else None]
        facts += [reply.model, reply.provider, reply.finish_reason]
        lines += ["", f"--- {', '.join(filter(None, facts))} ---", f"Items in order: {' '.join(reply.order)}"]
        lines.append(restore_quotations(reply.shown_text, form))
    return "\n".join(lines)


def describe_comparison(first: str, second: str, differences: Sequence[Row]) -> str:
    rows = [["statistic", first, second, "difference [95%]"]]
    for row in differences:
        values = [
            format_number(row[name]) for name in ("first_value", "second_value", "difference", "ci_low", "ci_high")
        ]
        rows.append([row["statistic"], *values[:2], row["note"] or "{} [{}, {}]".format(*values[2:])])
    return _format_columns(rows)
