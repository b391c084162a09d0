"""Test settings: the production settings with a temporary home and a fast password hasher."""

import atexit
import os
import shutil
import tempfile

os.environ["POOLHOUSE_HOME"] = tempfile.mkdtemp(prefix="poolhouse-test-")
atexit.register(shutil.rmtree, os.environ["POOLHOUSE_HOME"], ignore_errors=True)
for name in ("REDIS_URL", "POOLHOUSE_URL", "POOLHOUSE_EMAIL_URL", "POOLHOUSE_MODEL_URL"):
    os.environ.pop(name, None)
# Only TEST_DATABASE_URL selects a database, so tests never use a real site's DATABASE_URL.
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")

from poolhouse.settings import *  # noqa: E402, F403
from poolhouse.settings import DATABASES, HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise every test client indexes all static files. Tests of real servers cover that index.
WHITENOISE_AUTOREFRESH = True
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # Use a file, so that locking between threads is as in production. Durability is not needed.
    # As on a new site, the tables are created from the models. tests/compatibility runs migrations.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3"), "MIGRATE": False}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0
