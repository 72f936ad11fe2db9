"""Which model serves each step.

LLM_MODEL sets the default profile. LLM_<STEP>_MODEL and its like give one step a profile of its
own, which takes what it leaves out from the default.
"""

from dataclasses import dataclass, field

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from memory.redaction import redact

PROVIDERS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
DEFAULT_CONTEXT_TOKENS = 16_000
LEAST_CONTEXT_TOKENS = 2000


@dataclass(frozen=True)
class Profile:
    provider: str
    base_url: str
    model: str
    context_tokens: int
    proxy: str
    api_key: str = field(repr=False)

    @property
    def place(self) -> str:
        """For messages, so without a password that the URL may hold."""
        return redact(f"{self.model} at {self.base_url}")

    @property
    def output_tokens(self) -> int:
        """The part of the context that is kept for the answer."""
        return min(self.context_tokens // 4, 16_000)


def profile_for(step: str) -> Profile | None:
    def own(name: str) -> str:
        return settings.LLM.get(f"LLM_{step.upper()}_{name}", "")

    def inherited(name: str, default: str = "") -> str:
        return own(name) or settings.LLM.get(f"LLM_{name}", default)

    if not (model := inherited("MODEL")):
        return None
    provider = inherited("PROVIDER", "openai").lower()
    if provider not in PROVIDERS:
        raise ImproperlyConfigured(f"LLM_PROVIDER must be openai or anthropic, not {provider!r}.")
    usual_url = settings.LLM.get(f"{provider.upper()}_BASE_URL", PROVIDERS[provider]).rstrip("/")
    base_url = own("BASE_URL").rstrip("/") or usual_url
    if not base_url.startswith(("http://", "https://")):
        raise ImproperlyConfigured(f"The base URL for {model} must start with http:// or https://.")
    # A key is sent only to the address that it was set for.
    usual_key = settings.LLM.get(f"{provider.upper()}_API_KEY", "") if base_url == usual_url else ""
    context = inherited("CONTEXT_TOKENS", str(DEFAULT_CONTEXT_TOKENS))
    if not context.isdecimal() or int(context) < LEAST_CONTEXT_TOKENS:
        raise ImproperlyConfigured(f"LLM_CONTEXT_TOKENS must be {LEAST_CONTEXT_TOKENS} or more.")
    api_key = own("API_KEY") or usual_key
    return Profile(provider, base_url, model, int(context), inherited("PROXY"), api_key)


def describe_profiles() -> dict[str, str]:
    """Where text will go, for the start-up message."""
    named = [name for name in settings.LLM if name.endswith(("_MODEL", "_BASE_URL", "_PROVIDER"))]
    steps = {
        name.removeprefix("LLM_").removesuffix("_URL").rpartition("_")[0].lower()
        for name in named
        if name.startswith("LLM_")
    }
    places = {"LLM": "none, so no beliefs are extracted; set LLM_MODEL to use one"}
    for step in sorted(steps):
        if profile := profile_for(step or "default"):
            places[f"LLM {step}".strip()] = f"text goes to {profile.place}"
    return places
