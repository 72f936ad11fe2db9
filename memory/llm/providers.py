"""One request to a provider, through its own library, which also does the backing off."""

import base64
import mimetypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from django.conf import settings

from memory.llm.failures import LlmDown, LlmFailed, TooLong
from memory.llm.profiles import Profile

RETRIES = 2
TOO_LONG = ("context length", "context_length", "context size", "context window", "too long")

# Reasoning models refuse `temperature` and `max_tokens`, which are then left out for them.
_refused: set[tuple[Profile, str]] = set()


class Image(NamedTuple):
    media_type: str
    data: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()


class Answer(NamedTuple):
    text: str
    is_cut_off: bool
    input_tokens: int
    output_tokens: int


def complete(profile: Profile, system: str, prompt: str, images: Sequence[Image]) -> Answer:
    ask = _ask_anthropic if profile.provider == "anthropic" else _ask_openai
    with _failures_named(profile):
        return ask(profile, system, prompt, images)


def transcribe(profile: Profile, file_name: str, audio: bytes) -> str:
    file = (file_name, audio, mimetypes.guess_type(file_name)[0])
    with _failures_named(profile):
        transcriptions = _client_for(profile).audio.transcriptions
        return transcriptions.create(model=profile.model, file=file).text.strip()


def _client_for(profile: Profile) -> Any:
    return _client(profile, settings.LLM_TIMEOUT)


@contextmanager
def _failures_named(profile: Profile) -> Iterator[None]:
    """Turn the library's errors into ours."""
    library, where = _library(profile), profile.place
    try:
        yield
    except library.APITimeoutError:
        raise LlmFailed(f"{where} took over {settings.LLM_TIMEOUT} s (LLM_TIMEOUT).") from None
    except library.APIConnectionError:
        raise LlmDown(f"{where} cannot be reached.") from None
    except library.APIStatusError as error:
        status = error.status_code
        if status == 413 or (status != 429 and any(s in str(error).lower() for s in TOO_LONG)):
            raise TooLong(f"The prompt is too long for {where}.") from None
        failure = LlmDown if status in (408, 429, 502, 503, 504, 529) else LlmFailed
        hint = {401: " Check its API key.", 404: " Check its name and base URL."}.get(status, "")
        raise failure(f"{where} answered {status}.{hint}") from None
    except AttributeError, IndexError, TypeError, ValueError, library.APIError:
        # Some gateways answer 200 with an error, or with a web page.
        raise LlmFailed(f"{where} did not answer in its protocol.") from None


def _ask_openai(profile: Profile, system: str, prompt: str, images: Sequence[Image]) -> Answer:
    pictures = [
        {
            "type": "image_url",
            "image_url": {"url": f"data:{image.media_type};base64,{image.base64}"},
        }
        for image in images
    ]
    content = [{"type": "text", "text": prompt}, *pictures] if images else prompt
    options = {"temperature": 0, "max_tokens": profile.output_tokens}
    options = {name: value for name, value in options.items() if (profile, name) not in _refused}
    try:
        reply = _client_for(profile).chat.completions.create(
            model=profile.model,
            messages=[{"role": "system", "content": system}, {"role": "user", "content": content}],
            **options,
        )
    except _library(profile).BadRequestError as error:
        if error.param not in options or not str(error.code).startswith("unsupported"):
            raise
        _refused.add((profile, error.param))
        return _ask_openai(profile, system, prompt, images)
    choice, usage = reply.choices[0], reply.usage
    tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
    return Answer(choice.message.content or "", choice.finish_reason == "length", *tokens)


def _ask_anthropic(profile: Profile, system: str, prompt: str, images: Sequence[Image]) -> Answer:
    pictures = [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": image.media_type, "data": image.base64},
        }
        for image in images
    ]
    # This API no longer takes a temperature.
    reply = _client_for(profile).messages.create(
        model=profile.model,
        system=system,
        messages=[{"role": "user", "content": [*pictures, {"type": "text", "text": prompt}]}],
        max_tokens=profile.output_tokens,
    )
    text = "".join(block.text for block in reply.content if block.type == "text")
    is_cut_off = reply.stop_reason in ("max_tokens", "model_context_window_exceeded")
    return Answer(text, is_cut_off, reply.usage.input_tokens, reply.usage.output_tokens)


def _library(profile: Profile) -> ModuleType:
    # Imported on first use: each takes a second and tens of megabytes.
    return import_module(profile.provider)


@cache
def _client(profile: Profile, timeout: int) -> Any:
    library = _library(profile)
    client = library.Anthropic if profile.provider == "anthropic" else library.OpenAI
    return client(
        base_url=profile.base_url,
        api_key=profile.api_key or "none",
        timeout=timeout,
        max_retries=RETRIES,
        http_client=library.DefaultHttpxClient(proxy=profile.proxy) if profile.proxy else None,
    )
