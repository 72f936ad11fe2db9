import time

import pytest
from django.core.exceptions import ImproperlyConfigured

from memory.llm.client import llm_for
from memory.llm.failures import LlmDown, LlmFailed, TooLong
from memory.llm.profiles import describe_profiles, profile_for
from memory.models import ModelUsage
from tests.support.providers import CutOff, Raw


@pytest.fixture(params=["openai", "anthropic"])
def model(request, tenant, provider, settings):
    name = request.param.upper()
    settings.LLM = {
        "LLM_MODEL": "scripted",
        "LLM_PROVIDER": request.param,
        f"{name}_BASE_URL": provider.url,
        f"{name}_API_KEY": "provider-key",
    }
    return llm_for("test", tenant.pk)


def test_an_answer_is_counted(model, provider):
    provider.will_say(Raw(429), "<think>hm</think> Hello")
    assert model.text("Be brief", "Hi") == "Hello"
    assert "provider-key" in str(provider.requests[-1][1])
    usage = ModelUsage.objects.get()
    assert (usage.step, usage.calls, usage.input_tokens, usage.output_tokens) == (
        "test",
        1,
        100,
        10,
    )


@pytest.mark.parametrize(
    ("answer", "failure", "requests"),
    [(Raw(503), LlmDown, 3), (Raw(401), LlmFailed, 1), (CutOff("Hel"), TooLong, 1)],
)
def test_retries_are_bounded(model, provider, answer, failure, requests):
    provider.default = answer
    with pytest.raises(failure):
        model.text("Be brief", "Hi")
    assert len(provider.requests) == requests


def test_a_model_that_hangs_times_out(llm, tenant, settings):
    settings.LLM_TIMEOUT = 0.05
    llm.default = lambda prompt: time.sleep(0.3)
    with pytest.raises(LlmFailed, match="LLM_TIMEOUT"):
        llm_for("test", tenant.pk).text("Be brief", "Hi")


def test_options_that_a_reasoning_model_refuses_are_left_out(llm, tenant):
    for name in ("max_tokens", "temperature"):
        llm.will_say(Raw(400, {"error": {"param": name, "code": "unsupported_parameter"}}))
    llm.will_say("Hello")
    assert llm_for("test", tenant.pk).text("Be brief", "Hi") == "Hello"
    assert set(llm.requests[-1][2]) == {"model", "messages"}


def test_a_password_in_the_url_is_never_shown(tenant, provider, settings):
    url = provider.url.replace("://", "://ines:hunter2@")
    settings.LLM = {"LLM_MODEL": "scripted", "OPENAI_BASE_URL": url}
    provider.will_say(Raw(403))
    with pytest.raises(LlmFailed) as failure:
        llm_for("test", tenant.pk).text("Be brief", "Hi")
    shown = f"{failure.value} {describe_profiles()}"
    assert "127.0.0.1" in shown and "hunter2" not in shown


def test_a_step_has_its_own_profile_and_no_key_goes_astray(settings):
    settings.LLM = {
        "LLM_MODEL": "large",
        "OPENAI_BASE_URL": "https://gateway.example/v1",
        "OPENAI_API_KEY": "gateway-key",
        "LLM_CHAT_MODEL": "small",
        "LLM_VISION_BASE_URL": "http://localhost:1/v1",
        "LLM_EXTRACTION_PROVIDER": "anthropic",
    }
    assert (profile_for("chat").model, profile_for("chat").api_key) == ("small", "gateway-key")
    assert (profile_for("vision").model, profile_for("vision").api_key) == ("large", "")
    assert profile_for("extraction").base_url == "https://api.anthropic.com"
    assert set(describe_profiles()) == {"LLM", "LLM chat", "LLM vision", "LLM extraction"}

    settings.LLM["LLM_PROVIDER"] = "ollama"
    with pytest.raises(ImproperlyConfigured, match="openai or anthropic"):
        describe_profiles()
