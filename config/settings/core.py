import os
import re
from pathlib import Path
from typing import Any

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured

from config.home import secret_key
from config.settings.environment import MB, names, number, text
from memplane.home import home_folder
from memplane.version import __version__

django_stubs_ext.monkeypatch()

BASE_DIR = Path(__file__).resolve().parents[2]
MEMPLANE_HOME = home_folder()
MEMPLANE_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)

# Access

MEMPLANE_API_KEY = text("MEMPLANE_API_KEY")
MEMPLANE_ADMIN_PASSWORD = text("MEMPLANE_ADMIN_PASSWORD")
SECRET_KEY = text("MEMPLANE_SECRET_KEY") or secret_key(MEMPLANE_HOME)
ALLOWED_HOSTS = names("MEMPLANE_ALLOWED_HOSTS", "*")
CSRF_TRUSTED_ORIGINS = names("MEMPLANE_TRUSTED_ORIGINS")
# Cookies ignore ports, so Django's default names would clash with other sites on localhost.
SESSION_COOKIE_NAME = "memplane_session"
CSRF_COOKIE_NAME = "memplane_csrf"
LOGIN_URL = "admin:login"

PUBLIC_URL = text("MEMPLANE_PUBLIC_URL").rstrip("/")
if PUBLIC_URL:
    if not re.fullmatch(r"https?://[^/\s]+", PUBLIC_URL):
        raise ImproperlyConfigured("MEMPLANE_PUBLIC_URL must be like https://memory.example.com.")
    CSRF_TRUSTED_ORIGINS.append(PUBLIC_URL)
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = PUBLIC_URL.removeprefix("https://")
    SECURE_REDIRECT_EXEMPT = [r"^openapi\.json$"]  # It takes a key, as the API does.
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
# HSTS for subdomains and its preloading bind other sites, so they are the domain owner's to set.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# Limits

MAX_REQUEST_BYTES = number("MEMPLANE_MAX_REQUEST_BYTES", 16 * MB)
MAX_UPLOAD_BYTES = number("MEMPLANE_MAX_UPLOAD_BYTES", 50 * MB)
MAX_MESSAGE_BYTES = number("MEMPLANE_MAX_MESSAGE_BYTES", MB)
MAX_MESSAGES = number("MEMPLANE_MAX_MESSAGES", 2000)
MAX_JSON_DEPTH = number("MEMPLANE_MAX_JSON_DEPTH", 32)
MAX_JSON_CONTAINERS = number("MEMPLANE_MAX_JSON_CONTAINERS", 500_000)
RATE_LIMIT = number("MEMPLANE_RATE_LIMIT", 120_000)
INDEX_BYTES = number("MEMPLANE_INDEX_BYTES", 768 * MB)
REQUEST_THREADS = max(number("MEMPLANE_THREADS", 32), 2)
MAX_WAITING = number("MEMPLANE_MAX_WAITING", 256)
SHUTDOWN_SECONDS = number("MEMPLANE_SHUTDOWN_SECONDS", 25)
# These are always quick, and some request threads are kept for them.
RECALL_PATHS = [
    "/v1/recall",
    "/v1/aware",
    "/api/v1/recall",
    "/api/v1/memu/search",
    "/memories/search",
    "/search",
    "/search/recall",
    "/search-text",
    "/health",
    "/health/ready",
]
DATA_UPLOAD_MAX_MEMORY_SIZE = MAX_REQUEST_BYTES

# Embeddings

EMBEDDING_API_BASE = text("EMBEDDING_API_BASE")
EMBEDDING_API_KEY = text("EMBEDDING_API_KEY")
EMBEDDING_MODEL = text("EMBEDDING_MODEL")
EMBEDDING_DIMS = number("EMBEDDING_DIMS", 0)
EMBEDDING_MODEL_DIR = text("EMBEDDING_MODEL_DIR")
MODEL_CACHE = MEMPLANE_HOME / "cache"

# Language models. `memory.llm.profiles` reads them; without a model's name, none is called.

LLM = {
    name: text(name)
    for name in os.environ
    if name.startswith(("LLM_", "OPENAI_", "ANTHROPIC_")) and text(name)
}
LLM_TIMEOUT = number("LLM_TIMEOUT", 60)

# Database

DATABASE_URL = text("DATABASE_URL")
database: dict[str, Any]
if DATABASE_URL:
    if not DATABASE_URL.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgresql://, or be unset.")
    database = environ.Env.db_url_config(DATABASE_URL)
    database["CONN_HEALTH_CHECKS"] = True
    database.setdefault("OPTIONS", {})["pool"] = {
        "min_size": 2,
        "max_size": REQUEST_THREADS + 12,  # Background threads need some too.
        "timeout": 10,
        # The pool doubles its wait between attempts until this ends them. Then it starts afresh.
        "reconnect_timeout": 5,
    }
    # Without these, a database host that vanishes holds each thread for a quarter of an hour.
    patience = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
    database["OPTIONS"] = patience | database["OPTIONS"]
else:
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": MEMPLANE_HOME / "memplane.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # SQLite has no row locks: a writer takes the one lock first, and others wait for it.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": (
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
            ),
        },
    }
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Jobs

REDIS_URL = text("REDIS_URL")
CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"socket_connect_timeout": 1, "max_retries": 0} if REDIS_URL else {"polling_interval": 0.25}
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# Jobs are rows, and the sweep resends what the broker lost, so a write never waits for it.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = bool(REDIS_URL)
CELERY_WORKER_PREFETCH_MULTIPLIER = 0
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
CELERY_BEAT_SCHEDULE: dict[str, dict[str, Any]] = {
    "Run due jobs": {
        "task": "memory.tasks.sweep_jobs",
        "schedule": 5,
        "options": {"expire_seconds": 5},
    },
}

# Django

INSTALLED_APPS = [
    "memory",
    "memory.evidence",
    "memory.dynamics",
    "beliefs",
    "workspace",
    "reflection",
    "federation",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_celery_beat",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
# These routes take a key, never a cookie, so they skip the middleware that pages need.
API_PREFIXES = ["/v1/", "/health", "/api/", "/memories", "/search", "/chat", "/metrics"]
ROOT_URLCONF = "config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [MEMPLANE_HOME / "templates", BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
TIME_ZONE = "UTC"
USE_I18N = False

STATIC_URL = "static/"
# Files are served from the installed packages, so there is nothing to collect.
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["memory.api.guards.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["memory.api.guards.HasKey"],
    "DEFAULT_THROTTLE_CLASSES": ["memory.api.guards.KeyRateThrottle"],
    "DEFAULT_PARSER_CLASSES": ["memory.api.formats.JsonParser"],
    "DEFAULT_RENDERER_CLASSES": ["memory.api.formats.JsonRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "memory.api.formats.AlwaysJson",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "memory.api.failures.failure_response",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Memplane",
    "DESCRIPTION": "Long-term memory for AI agents.",
    "VERSION": __version__,
    "POSTPROCESSING_HOOKS": [],
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    # Swagger UI would otherwise send the description's address to an outside validator.
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
}

LOG_FORMAT = text("MEMPLANE_LOG_FORMAT", "text")
if LOG_FORMAT not in ("text", "json"):
    raise ImproperlyConfigured(f"MEMPLANE_LOG_FORMAT must be text or json, not {LOG_FORMAT!r}.")
LOG_REQUESTS = bool(number("MEMPLANE_LOG_REQUESTS", 0))
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"class": "config.logs.TextFormatter"},
        "json": {"class": "config.logs.JsonFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    # No setting lowers this: below it, libraries log the bodies of requests to models.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "memplane.requests": {"level": "INFO"},
    },
}
