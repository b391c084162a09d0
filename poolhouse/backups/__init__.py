"""Backups: one zip file with a site's rows, the files that they reference, and checksums."""
