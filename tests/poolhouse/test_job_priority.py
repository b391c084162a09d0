"""Job processes yield to requests without slowing the thread that may hold the write lock."""

import json
import os
import subprocess
import sys

import polars as pl

from tests.support.requirements import build_environment

SCRIPT = """
import json, os, django
django.setup()
from poolhouse.server.job_priority import lower_process_priority
lower_process_priority("scoring")
thread_ids = set(map(int, os.listdir("/proc/self/task"))) - {os.getpid()}
print(json.dumps([os.nice(0), [os.getpriority(os.PRIO_PROCESS, id) for id in thread_ids]]))
"""


def test_on_sqlite_only_native_threads_get_a_lower_priority(tmp_path):
    environment = build_environment(
        POOLHOUSE_HOME=str(tmp_path), DATABASE_URL="", DJANGO_SETTINGS_MODULE="poolhouse.settings"
    )
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment)
    main_niceness, native_nicenesses = json.loads(output)
    assert main_niceness == os.nice(0)
    assert native_nicenesses.count(max(main_niceness, 10)) >= pl.thread_pool_size()
