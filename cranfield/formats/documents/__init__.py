"""Document collections in SGML, JSON or tables, read from files, directories and archives."""

from cranfield.formats.archives import iterate_members
from cranfield.formats.documents.document import Document
from cranfield.formats.documents.id_lists import read_documents_or_ids
from cranfield.formats.documents.reader import is_media, read_documents

__all__ = ["Document", "is_media", "iterate_members", "read_documents", "read_documents_or_ids"]
