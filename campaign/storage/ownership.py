"""The file name prefix that distinguishes this database's files from those of other databases."""

from dataclasses import dataclass


@dataclass
class FileOwner:
    # Empty until `verify_installation` has read the installation's identity from the database.
    prefix: str = ""


file_owner = FileOwner()
