"""Asking a language model, with redaction on the way out and the calls counted."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import F
from django.template import Context, Engine
from django.utils import timezone

from memory.inputs import clean, clean_json
from memory.llm.answers import json_values, without_thinking
from memory.llm.failures import LlmFailed, TooLong
from memory.llm.profiles import Profile, profile_for
from memory.llm.providers import Image, complete, transcribe
from memory.models import ModelUsage
from memory.redaction import Redactor, redact

ASK_AGAIN = "\n\nYour last answer could not be read. Answer with the JSON alone."


class Llm:
    """One step's use of its model. Never call it inside a transaction."""

    def __init__(self, step: str, profile: Profile, tenant_id: int) -> None:
        self.step, self.profile, self.tenant_id = step, profile, tenant_id
        self.calls = 0

    def text(self, system: str, prompt: str, images: Sequence[Image] = ()) -> str:
        if not (answer := self._ask(system, prompt, images)):
            raise LlmFailed(f"{self.profile.model} gave an empty answer.")
        return redact(clean(answer))

    def json[Parsed](self, system: str, prompt: str, parse: Callable[[Any], Parsed]) -> Parsed:
        """`parse` raises ValueError for JSON of the wrong shape. The model gets one more try."""
        for reminder in ("", ASK_AGAIN):
            for value in json_values(self._ask(system, prompt + reminder, ())):
                try:
                    return parse(Redactor().json(clean_json(value)))
                except ValueError:
                    continue
        raise LlmFailed(
            f"{self.profile.model} twice gave an answer that is not the JSON asked for."
        )

    def transcript(self, file_name: str, audio: bytes) -> str:
        self.calls += 1
        text = transcribe(self.profile, file_name, audio)
        self._count(0, 0)
        return text

    def _count(self, input_tokens: int, output_tokens: int) -> None:
        usage, _ = ModelUsage.objects.get_or_create(
            tenant_id=self.tenant_id,
            day=timezone.now().date(),
            step=self.step,
            model=self.profile.model,
        )
        ModelUsage.objects.filter(pk=usage.pk).update(
            calls=F("calls") + 1,
            input_tokens=F("input_tokens") + input_tokens,
            output_tokens=F("output_tokens") + output_tokens,
        )

    def _ask(self, system: str, prompt: str, images: Sequence[Image]) -> str:
        self.calls += 1
        answer = complete(self.profile, redact(system), redact(prompt), images)
        self._count(answer.input_tokens, answer.output_tokens)
        if answer.is_cut_off:
            raise TooLong(f"The answer of {self.profile.model} was cut off (LLM_CONTEXT_TOKENS).")
        return without_thinking(answer.text)


def llm_for(step: str, tenant_id: int) -> Llm | None:
    profile = profile_for(step)
    return Llm(step, profile, tenant_id) if profile else None


def render_prompt(name: str, **values: Any) -> str:
    """Render templates/prompts/<name>.txt, or an operator's copy in MEMPLANE_HOME/templates."""
    template = Engine.get_default().get_template(f"prompts/{name}.txt")
    return template.render(Context(values, autoescape=False)).strip()
