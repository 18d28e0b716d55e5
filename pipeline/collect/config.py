"""What to collect, as given on the command line or in models.yml. Each option and its default are declared here."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Self

from cyclopts import Parameter
from pydantic import Field, field_validator, model_validator

from pipeline.constants import DEFAULT_ASSIGNED_CONVERSATIONS
from pipeline.errors import UserError
from pipeline.options import RunOptions
from pipeline.storage.files import read_text
from pipeline.storage.forms import SHIPPED_FORMS
from pipeline.storage.runs import MAX_CONVERSATIONS, Name, Settings
from pipeline.storage.study import Study

DEFAULT_MAX_COST = 25
_OPTION_BY_PARAM = {
    "temperature": "--temperature",
    "max_tokens": "--max-tokens",
    "max_completion_tokens": "--max-tokens",
    "max_output_tokens": "--max-tokens",
    "reasoning_effort": "--reasoning-effort",
    "response_format": "--structured",
    "api_base": "--api-base",
    "base_url": "--api-base",
    "timeout": "--timeout",
}
_SECRET_PARAM = re.compile(r"api_key|access_key|secret|password|credentials|headers|_token$")
# These would change what is asked, or let litellm answer, retry or drop a setting by itself.
_RESERVED_PARAM = re.compile(
    r"^(models?|messages|n|stream|caching|cache|logger_fn|mock_.*)$|drop_params|retries|fallbacks"
)


def _convert_param_value(value: Any) -> Any:
    """Parse each string that is valid JSON, so that `false` and `0.9` are not sent as text."""
    if isinstance(value, dict):
        return {key: _convert_param_value(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_convert_param_value(member) for member in value]
    try:
        return json.loads(value.lower() if value in ("True", "False") else value)
    except (ValueError, TypeError):
        return value


class CollectionOptions(RunOptions):
    n: int = Field(
        200,
        ge=1,
        le=MAX_CONVERSATIONS,
        description=f"Conversations in all. With --assigned, {DEFAULT_ASSIGNED_CONVERSATIONS} unless given.",
    )
    temperature: float | None = Field(None, ge=0, description="None is sent unless you give one.")
    max_tokens: int | None = Field(
        None, ge=1, description="The limit for each reply. The default depends on the model."
    )
    reasoning_effort: str | None = Field(None, description="Such as low or high.")
    structured: bool = Field(False, description="Request the ratings under a JSON schema.")
    system_prompt: Path | None = Field(None, description="A file that replaces the form's system prompt.")
    system_prompt_as_user: bool = Field(False, description="Prepend the system prompt to the first user message.")
    personas: Annotated[bool | Path, Parameter(consume_multiple=True)] = Field(
        False, union_mode="left_to_right", description="Give each conversation a persona, optionally from a file."
    )
    assigned: bool = Field(
        False, description="Write the questionnaire's answers into the history, and ask only for the vignettes."
    )
    seed: int = Field(0, description="Decides the item orders and the personas.")
    api_base: str | None = Field(None, pattern=r"^https?://[^/\s]", description="The URL of your own server.")
    price: str | None = Field(None, description="IN,OUT in US dollars per million tokens, such as 2.5,10.")
    concurrency: int = Field(200, ge=1, le=1_000, description="The most calls in flight. Below it, the level is found.")
    timeout: float = Field(600, gt=0, description="Seconds to wait for one reply.")

    @field_validator("price", mode="before")
    @classmethod
    def _validate_price(cls, price: Any) -> Any:
        text = ",".join(map(str, price)) if isinstance(price, list) else price
        if text is not None and not re.fullmatch(r"(\d*\.)?\d+, ?(\d*\.)?\d+", str(text)):
            raise ValueError("give the dollars per million input and output tokens, such as 2.5,10")
        return text


class CollectionConfig(CollectionOptions):
    model: Name
    params: dict[str, Any] = {}

    @field_validator("params")
    @classmethod
    def _validate_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        params = _convert_param_value(params)
        if isinstance(params.get("extra_body"), dict):
            params |= params.pop("extra_body")
        for key in params:
            if key in _OPTION_BY_PARAM:
                raise ValueError(f"{key} has its own option, {_OPTION_BY_PARAM[key]}")
            if _SECRET_PARAM.search(key):
                raise ValueError(f"{key} would be stored in run.json; set the provider's environment variable instead")
            if _RESERVED_PARAM.search(key):
                raise ValueError(f"{key} is set by the protocol, and cannot be changed")
        return params

    @model_validator(mode="after")
    def _check_assigned(self) -> Self:
        if self.assigned and self.personas:
            raise ValueError("assigned answers and personas would each set the model's values; choose one")
        return self

    @property
    def conversation_count(self) -> int:
        return DEFAULT_ASSIGNED_CONVERSATIONS if self.assigned and "n" not in self.model_fields_set else self.n

    @property
    def run_name(self) -> str:
        return self.name or (f"{self.model}-assigned" if self.assigned else self.model)

    @property
    def dollars_per_million(self) -> tuple[float, float] | None:
        input_price, _, output_price = (self.price or "").partition(",")
        return (float(input_price), float(output_price)) if self.price else None

    def resolve_paths(self, root: Path) -> Self:
        """Take the paths as relative to `root`, as they are in a plan."""
        paths = {
            name: root / path for name in ("system_prompt", "personas") if isinstance(path := getattr(self, name), Path)
        }
        return self.model_copy(update=paths | ({} if self.form in SHIPPED_FORMS else {"form": str(root / self.form)}))

    def load_settings(self, study: Study) -> Settings:
        return Settings(
            **self.model_dump(include={"temperature", "max_tokens", "reasoning_effort", "structured", "seed"}),
            system_prompt=re.sub(r"\r\n?", "\n", read_text(self.system_prompt)).strip() if self.system_prompt else None,
            system_prompt_as_user=self.system_prompt_as_user or None,
            personas=self._load_personas(study),
            assigned=self.assigned or None,
            params=self.params or None,
        )

    def _load_personas(self, study: Study) -> list[str]:
        if not self.personas:
            return []
        path = self.personas if isinstance(self.personas, Path) else study.root / "stimuli" / "personas.txt"
        lines = (line.strip() for line in read_text(path).splitlines())
        # A repeated line is one persona, or the bootstrap would count it twice.
        personas = list(dict.fromkeys(line for line in lines if line and not line.startswith("#")))
        if not personas:
            raise UserError(f"{path} holds no personas. Write one on each line.")
        return personas
