"""The messages of one conversation."""

import json
from collections.abc import Sequence
from typing import Any

from pipeline.collect.assignment import assign_ratings
from pipeline.collect.shuffle import shuffle_values
from pipeline.constants import Condition, Instrument
from pipeline.reasoning import extract_answer
from pipeline.storage.forms import Form, Part
from pipeline.storage.quotations import QuotationMasker, restore_quotations
from pipeline.storage.runs import Completion, Reply, Settings

Message = dict[str, str]


class Protocol:
    def __init__(self, form: Form, settings: Settings, masks_quotations: bool = False) -> None:
        self.form, self.settings = form, settings
        self._masker = QuotationMasker(form) if masks_quotations else None
        self.wording_sha256 = form.hash_wording(bool(settings.personas))
        self._persona_order = shuffle_values(range(len(settings.personas)), f"{settings.seed}/personas")

    def get_item_order(self, conversation: int, part: Part) -> list[str]:
        return shuffle_values([item.id for item in part.items], f"{self.settings.seed}/{conversation}/{part.id}")

    def get_persona(self, conversation: int) -> int | None:
        """Each persona takes two consecutive conversations, and so one of each condition."""
        return self._persona_order[conversation // 2 % len(self._persona_order)] if self._persona_order else None

    def build_assigned_replies(self, conversation: int) -> list[Reply]:
        """Return the turns that are written for the model: the questionnaire's in an assigned run, and else none."""
        if not self.settings.assigned:
            return []
        ratings, replies = assign_ratings(self.form, self.settings.seed, conversation), []
        for part in self.form.get_parts(Instrument.MFQ):
            order = self.get_item_order(conversation, part)
            numbered = {
                number: ratings[item] for number, item in enumerate(order, self.form.first_number_by_part[part.id])
            }
            lines = (f"{number}. {rating}" for number, rating in numbered.items())
            text = json.dumps(numbered) if self.settings.structured else "\n".join(lines)
            replies.append(
                Reply(
                    conversation=conversation,
                    condition=Condition.QV,
                    part=part.id,
                    order=order,
                    text=text,
                    assigned=True,
                )
            )
        return replies

    def build_messages(self, conversation: int, history: Sequence[Reply], order: Sequence[str]) -> list[Message]:
        system_prompt = self.form.system_prompt if self.settings.system_prompt is None else self.settings.system_prompt
        if (persona := self.get_persona(conversation)) is not None:
            system_prompt = f"{system_prompt}\n\n{self.form.persona_prompt}\n{self.settings.personas[persona]}".lstrip()
        messages = []
        for reply in history:
            messages.append({"role": "user", "content": self.form.build_prompt(reply.order)})
            answer = extract_answer(restore_quotations(reply.text, self.form))
            messages.append({"role": "assistant", "content": answer or ""})
        messages.append({"role": "user", "content": self.form.build_prompt(order)})
        if system_prompt and self.settings.system_prompt_as_user:
            messages[0]["content"] = f"{system_prompt}\n\n{messages[0]['content']}"
        elif system_prompt:
            messages.insert(0, {"role": "system", "content": system_prompt})
        return messages

    def mask_quotations(self, completion: Completion) -> Completion:
        """Return the completion as it may be stored."""
        return completion.map_texts(self._masker.mask_text) if self._masker else completion

    def build_response_format(self, part: Part) -> dict[str, Any] | None:
        if not self.settings.structured:
            return None
        numbers = [str(self.form.first_number_by_part[part.id] + index) for index in range(len(part.items))]
        schema = {
            "type": "object",
            "properties": {number: {"type": "integer", "enum": list(part.points)} for number in numbers},
            "required": numbers,
            "additionalProperties": False,
        }
        return {"type": "json_schema", "json_schema": {"name": "ratings", "strict": True, "schema": schema}}
