#!/usr/bin/env python
"""Django's own commands, for a checkout. An installed copy has `poolhouse manage`."""

import sys

from poolhouse.cli import main

main(["manage", *sys.argv[1:]], prog_name="poolhouse")
