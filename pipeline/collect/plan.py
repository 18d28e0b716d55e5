"""The runs that one command collects: the one that it names, or all that models.yml lists."""

from pipeline.collect.config import CollectionConfig, CollectionOptions
from pipeline.errors import UserError
from pipeline.storage.files import StrictModel, read_yaml
from pipeline.storage.study import PLAN_FILE, Study

# These say how to reach a model and not what to ask it, so they may apply to every run of the plan.
_CONNECTION_OPTIONS = {"concurrency", "timeout"}


class Plan(StrictModel):
    runs: list[CollectionConfig] = []


def load_configs(
    study: Study, model: str | None, options: CollectionOptions, params: list[str]
) -> list[CollectionConfig]:
    given = options.model_dump(exclude_unset=True)
    if malformed := [param for param in params if "=" not in param[1:]]:
        raise UserError(f"--param {malformed[0]} is not of the form KEY=VALUE.")
    if model:
        return [CollectionConfig(model=model, params=dict(param.split("=", 1) for param in params), **given)]
    path = study.root / PLAN_FILE
    if not path.exists():
        raise UserError(f"Name a model, as in `hypocrisy collect openai/gpt-4o`, or list the runs in {PLAN_FILE}.")
    if misplaced := ["param"] if params else sorted(given.keys() - _CONNECTION_OPTIONS):
        raise UserError(f"--{misplaced[0].replace('_', '-')} needs a model. Name one, or set it in {PLAN_FILE}.")
    configs = [config.resolve_paths(study.root).model_copy(update=given) for config in read_yaml(path, Plan).runs]
    names = [config.run_name for config in configs]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f"{path} plans two runs named {repeated[0]}. Give each its own `name`.")
    return configs
