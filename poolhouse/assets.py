"""The parent of templates/ and static/ in a checkout. A wheel uses assets_in_wheel.py instead."""

from pathlib import Path

ASSET_DIRECTORY = Path(__file__).parent.parent
