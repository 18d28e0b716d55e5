"""The options that `collect` and `import` share."""

from datetime import date

from pydantic import Field

from pipeline.storage.files import StrictModel
from pipeline.storage.forms import ORIGINAL_FORM
from pipeline.storage.runs import Name, Size


class RunOptions(StrictModel):
    name: Name | None = Field(None, description="The run's name.")
    label: Name | None = Field(None, description="The run's name in the documents. It can be changed later.")
    form: str = Field(ORIGINAL_FORM, description="original, open, or the path of your own form.")
    released: date | None = Field(None, description="The model's release date, such as 2024-05-13.")
    parameters: Size | None = Field(None, description="The model's size, such as 8B.")
