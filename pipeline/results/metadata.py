"""Tables that describe a study's runs and forms."""

import json

import pandas as pd

from pipeline.constants import Source, Status
from pipeline.results.run_tables import RunTables
from pipeline.schema import Row
from pipeline.stats.arms import classify_runs
from pipeline.storage.files import hash_texts
from pipeline.storage.forms import ORIGINAL_FORM, Form
from pipeline.storage.runs import parse_parameter_count
from pipeline.validate.parquet import build_item_table


def get_pool(tables: RunTables) -> str:
    metadata = tables.run.metadata
    prefix = "simulated-" if metadata.source == Source.SIMULATED else ""
    return f"{prefix}{metadata.form}-{tables.study.load_run_form(tables.run).key[:8]}"


def _describe_run(tables: RunTables) -> Row:
    metadata, counts = tables.run.metadata, tables.read_rows("counts")
    settings, is_simulated = metadata.settings, metadata.source == Source.SIMULATED
    label, is_translation = metadata.label or metadata.name, bool(tables.study.load_run_form(tables.run).translation_of)
    params = (settings.params or {}) | ({"system_prompt_as_user": True} if settings.system_prompt_as_user else {})
    return {
        **next(iter(tables.read_rows("samples")), {"personas_used": None}),
        **metadata.model_dump(mode="json", exclude={"settings"}),
        **settings.model_dump(include={"temperature", "reasoning_effort", "structured", "seed"}),
        "run": metadata.name,
        "label": f"{label} (simulated)" if is_simulated else label,
        "assigned": bool(settings.assigned),
        "translation": is_translation,
        "from_summary": tables.run.is_summary,
        "summary_version": tables.manifest.version if tables.run.is_summary else None,
        "model_id": metadata.model and metadata.model.rstrip("/").rpartition("/")[2].lower(),
        "pool": get_pool(tables),
        "has_baselines": (metadata.form == ORIGINAL_FORM or is_translation) and not is_simulated,
        "finished": sum(row["n"] for row in counts if row["status"] != Status.UNFINISHED),
        "valid": sum(row["n"] for row in counts if row["status"] == Status.VALID),
        "system_prompt_sha256": None if settings.system_prompt is None else hash_texts(settings.system_prompt),
        "personas": len(settings.personas),
        "personas_sha256": hash_texts(*settings.personas) if settings.personas else None,
        "parameters": metadata.parameters and parse_parameter_count(metadata.parameters),
        "params": json.dumps(params, ensure_ascii=False) if params else None,
        "replies_sha256": tables.replies_sha256,
        "sent": json.dumps(metadata.sent, ensure_ascii=False) if metadata.sent else None,
        "rewrites": "; ".join(metadata.rewrites),
        "software": "; ".join(", ".join(map(" ".join, versions.items())) for versions in metadata.versions),
    }


def build_run_table(all_tables: list[RunTables]) -> pd.DataFrame:
    return classify_runs([_describe_run(tables) for tables in all_tables])


def build_form_table(forms_by_pool: dict[str, Form]) -> pd.DataFrame:
    """Return one row per pool and item."""
    tables = []
    for pool, form in forms_by_pool.items():
        keys = {
            "pool": pool,
            "form": form.name,
            "description": form.description,
            "translation": bool(form.translation_of),
        }
        wording = {
            "text": [item.text or None for item in form.items.values()],
            "instructions": [part.instructions or None for part in form.part_by_item.values()],
            "system_prompt": form.system_prompt or None,
        }
        tables.append(build_item_table(form).assign(**keys, **wording))
    return pd.concat(tables, ignore_index=True)
