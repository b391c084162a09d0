"""The parent of templates/ and static/ in a wheel. The build renames this file to assets.py."""

from pathlib import Path

ASSET_DIRECTORY = Path(__file__).parent
