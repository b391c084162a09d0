"""Django's settings, from the environment. docs/settings.md lists the variables."""

import os
import sqlite3
import sys
from dataclasses import fields
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from cranfield.labelling.endpoint import EndpointConfigurationError, read_endpoint
from cranfield.limits import MAX_STORED_ID_BYTES, Limits
from poolhouse import assets
from poolhouse.config.database import parse_database_url, redirect_unreadable_client_certificate
from poolhouse.config.environment import Environment
from poolhouse.config.mail import build_mailer_settings, validate_sender
from poolhouse.config.oidc import read_oidc_providers
from poolhouse.config.public_url import (
    LISTEN_HOST_VARIABLE,
    LOOPBACK_HOSTS,
    get_allowed_host,
    parse_public_url,
)
from poolhouse.config.s3 import build_s3_settings
from poolhouse.config.secret_key import get_fallback_keys, get_or_create_secret_key
from poolhouse.server.trusted_proxies import parse_trusted_proxies
from poolhouse.track_types import TRACK_TYPE_PACKAGES

env = Environment(os.environ)

HOME = Path(env.get_text("POOLHOUSE_HOME", "~/.poolhouse")).expanduser().resolve()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
LIMITS = Limits.from_environment()
if LIMITS.id_bytes > MAX_STORED_ID_BYTES:
    raise ImproperlyConfigured(
        f"POOLHOUSE_MAX_ID_BYTES must be at most {MAX_STORED_ID_BYTES} on a site, "
        f"got {LIMITS.id_bytes}. The database cannot index longer ids."
    )
MAX_UPLOAD_BYTES = env.get_integer("POOLHOUSE_MAX_UPLOAD_BYTES", 2 * 2**30)
REDIS_URL = env.get_text("REDIS_URL")
UPLOADS_PER_MINUTE = env.get_integer("POOLHOUSE_UPLOADS_PER_MINUTE", 60)
TOKEN_REQUESTS_PER_MINUTE = env.get_integer("POOLHOUSE_TOKEN_REQUESTS_PER_MINUTE", 1200)
WARM_UP = env.get_choice("POOLHOUSE_WARM_UP", ["on", "off"], "on") == "on"
LEASE_SECONDS = env.get_integer("POOLHOUSE_LEASE_SECONDS", 30, minimum=4, maximum=24 * 3600)
JOB_TIMEOUT_SECONDS = (
    env.get_integer("POOLHOUSE_JOB_TIMEOUT_SECONDS", 1, maximum=365 * 24 * 3600)
    if env.get_text("POOLHOUSE_JOB_TIMEOUT_SECONDS")
    else None
)
TRUSTED_PROXY_NETWORKS = parse_trusted_proxies(env.get_text("POOLHOUSE_TRUSTED_PROXY"))
try:
    MODEL_ENDPOINT = read_endpoint(env.get_text)
except EndpointConfigurationError as error:
    raise ImproperlyConfigured(str(error)) from None

DEBUG = False
SECRET_KEY_IS_GENERATED = not env.get_text("POOLHOUSE_SECRET_KEY")
SECRET_KEY = env.get_text("POOLHOUSE_SECRET_KEY") or get_or_create_secret_key(HOME)
SECRET_KEY_FALLBACKS = get_fallback_keys(SECRET_KEY, HOME)

# URLs and transport security

PUBLIC_URL = parse_public_url(env.get_text("POOLHOUSE_URL"))
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(get_allowed_host(PUBLIC_URL))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
elif env.get_text(LISTEN_HOST_VARIABLE, "localhost") not in LOOPBACK_HOSTS:
    # Clients on the network may use any name or address of this machine.
    ALLOWED_HOSTS = ["*"]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
HSTS_SECONDS = env.get_integer("POOLHOUSE_HSTS_SECONDS", 365 * 24 * 3600, minimum=0)
if SESSION_COOKIE_SECURE:
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = HSTS_SECONDS
SESSION_ENGINE = "campaign.accounts.sessions"
SESSION_COOKIE_NAME = "poolhouse_session"
CSRF_COOKIE_NAME = "poolhouse_csrf"
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

# The application

INSTALLED_APPS = [
    "poolhouse",
    *TRACK_TYPE_PACKAGES,
    "assessments",
    "runs",
    "campaign",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    # Also without a provider, so that every site and backup has the same tables.
    "allauth.socialaccount",
    "django_filters",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "knox",
    "rest_framework",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "poolhouse.middleware.request_log.log_requests",
    "poolhouse.middleware.errors.add_retry_after_header",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "poolhouse.middleware.null_bytes.reject_null_characters",
    "poolhouse.middleware.language.LanguageMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "poolhouse.middleware.signed_out.SignedOutUploadMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "poolhouse.middleware.permission_cache.cache_request_permissions",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "poolhouse.middleware.former_slugs.FormerSlugMiddleware",
    "poolhouse.middleware.not_found.NotFoundMiddleware",
]
ROOT_URLCONF = "poolhouse.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [assets.ASSET_DIRECTORY / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "campaign.templatetags.display",
            ],
        },
    }
]
FORM_RENDERER = "campaign.views.forms.FormRenderer"
LANGUAGE_CODE = "en"
# Each has a catalogue in poolhouse/locale/. The switch shows these names, whatever its language.
LANGUAGES = [
    ("en", "English"),
    ("de", "Deutsch"),
    ("es", "Español"),
    ("fr", "Français"),
    ("it", "Italiano"),
    ("pt", "Português"),
    ("ru", "Русский"),
    ("ar", "العربية"),
    ("zh-hans", "简体中文"),
]
LANGUAGE_COOKIE_NAME = "poolhouse_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LANGUAGE_COOKIE_SAMESITE = "Lax"
LANGUAGE_COOKIE_SECURE = SESSION_COOKIE_SECURE
TIME_ZONE = "UTC"

# Data

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, dict] = {
    "default": parse_database_url(env.get_text("DATABASE_URL"))
    if env.get_text("DATABASE_URL")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "poolhouse.sqlite3"}
}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Before SQLite 3.51.3, WAL has a rare race that loses commits. Of the other modes, PERSIST is
    # the fastest to sync, because the journal keeps its size between commits.
    SQLITE_JOURNAL_MODE = "WAL" if sqlite3.sqlite_version_info >= (3, 51, 3) else "PERSIST"
    DATABASES["default"]["ENGINE"] = "poolhouse.db.sqlite3"
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": f"PRAGMA journal_mode={SQLITE_JOURNAL_MODE}; PRAGMA synchronous=FULL; "
        f"PRAGMA journal_size_limit={2**24}",
    }
else:
    redirect_unreadable_client_certificate(HOME)
    DATABASES["default"]["OPTIONS"] = {
        "connect_timeout": 10,
        # Applies only to `campaign.common.prepared_queries`: other cursors bind on the client.
        "prepare_threshold": 1,
        # A client that becomes unreachable in a transaction must not keep a task's uploads locked.
        "options": "-c idle_in_transaction_session_timeout=120s",
        **DATABASES["default"].get("OPTIONS", {}),
    }
CACHES = {
    # Sign-in rate limit counters, shared between processes and independent of Redis.
    "default": {"BACKEND": "poolhouse.db.rate_limit_cache.RateLimitCache", "LOCATION": "cache"},
    # Values computed from immutable or versioned data, such as plots and progress counts.
    "derived": {
        "BACKEND": "campaign.storage.derived_cache.DerivedCache",
        "LOCATION": str(HOME / "derived"),
        "TIMEOUT": None,
    },
    "requests": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "LOCATION": "requests",
        # It has one entry per account, and evicting one would reset that account's limit.
        "OPTIONS": {"MAX_ENTRIES": sys.maxsize},
    },
}
MEDIA_ROOT = HOME / "files"
STORAGE_LOCATION = env.get_text("POOLHOUSE_S3_URL", str(MEDIA_ROOT))
STORAGES: dict[str, dict] = {
    "default": {"BACKEND": "campaign.storage.files.SyncedStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if s3_storage := build_s3_settings(env, HOME):
    STORAGES["default"] = s3_storage
STATIC_URL = "/static/"
STATICFILES_DIRS = [assets.ASSET_DIRECTORY / "static"]
WHITENOISE_USE_FINDERS = True

# Accounts and mail

AUTH_USER_MODEL = "campaign.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword")
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "campaign.http.authentication.AccountAdapter"
ACCOUNT_SIGNUP_FORM_CLASS = "campaign.views.signup.NameForm"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""  # Delivery adds EMAIL_SUBJECT_PREFIX.
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_USER_DISPLAY = str
# Many users, such as a class, may share one IP address. Failed logins are also limited per account.
ACCOUNT_RATE_LIMITS = {
    "signup": "100/m/ip",
    "login": "200/m/ip",
    "login_failed": "30/m/ip,5/5m/key",
    "reset_password": "20/m/ip,5/h/key",
}
OIDC_PROVIDERS = read_oidc_providers(env)
SOCIALACCOUNT_ADAPTER = "campaign.http.oidc.SocialAccountAdapter"
KNOX_TOKEN_MODEL = "knox.AuthToken"
REST_KNOX = {"TOKEN_TTL": None, "AUTH_HEADER_PREFIX": "Token"}

mailer_url = env.get_text("POOLHOUSE_EMAIL_URL")
SENDS_MAIL = bool(mailer_url)
if SENDS_MAIL and not PUBLIC_URL:
    # The Host header is no substitute: whoever requests a password reset link controls it.
    raise ImproperlyConfigured("Set POOLHOUSE_URL too: links in mail need the site's URL.")
MAILERS = {"default": build_mailer_settings(mailer_url) if SENDS_MAIL else {}}
DEFAULT_FROM_EMAIL = validate_sender(env.get_text("POOLHOUSE_EMAIL_FROM", "poolhouse@localhost"))
EMAIL_SUBJECT_PREFIX = "[Poolhouse] "

# The API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "campaign.api.authentication.TokenAuthentication",
        "campaign.api.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": [
        "campaign.api.parsers.JSONParser",
        "campaign.api.parsers.FormParser",
        "campaign.api.parsers.MultiPartParser",
    ],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "campaign.api.pagination.DefaultPagination",
    "DEFAULT_SCHEMA_CLASS": "poolhouse.api.tags.ModuleTaggedSchema",
    "DEFAULT_THROTTLE_CLASSES": ["campaign.api.throttle.TokenThrottle"],
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "campaign.api.errors.handle_api_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Poolhouse",
    "DESCRIPTION": "Campaigns, runs, pools, judgments and scores.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": r"/api/v1(/campaigns/\{campaign\}(?=/.))?",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    # Choices stay inside their fields: many resources have a "kind" or a "state" of their own.
    "POSTPROCESSING_HOOKS": [],
}

# The default is JSON for log collectors if POOLHOUSE_URL is set, and otherwise plain text.
LOG_FORMAT = env.get_choice(
    "POOLHOUSE_LOG_FORMAT", ["json", "plain"], "json" if PUBLIC_URL else "plain"
)
LOG_LEVEL = env.get_choice("POOLHOUSE_LOG_LEVEL", ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"])
APPLICATION_LOG_LEVEL = LOG_LEVEL or ("INFO" if LOG_FORMAT == "json" else "WARNING")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "poolhouse.config.log_formatters.PlainLogFormatter"},
        "json": {"()": "poolhouse.config.log_formatters.JsonLogFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL or "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "poolhouse": {"level": APPLICATION_LOG_LEVEL},
        "campaign": {"level": APPLICATION_LOG_LEVEL},
        # At DEBUG it prints signed requests.
        "botocore": {"level": "WARNING"},
        # They print the model endpoint's URL and response headers.
        "httpx2": {"level": "WARNING"},
        "httpcore2": {"level": "WARNING"},
        "waitress.queue": {"level": "ERROR"},
    },
}

# Keep this last: it reports the variables that nothing above has read.
UNKNOWN_VARIABLES = env.check_unread_variables(
    [*(Limits.get_variable_name(limit.name) for limit in fields(Limits)), "POOLHOUSE_TOKEN"]
)
