"""S3 storage backend. Files are immutable, so reads use a seekable copy in a local cache."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any

from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from django.core.files import File
from storages.backends.s3 import S3Storage

from campaign.common.transient_errors import StorageUnavailable
from campaign.storage.local_cache import FileCache

CLIENT_CONFIG = Config(
    s3={"addressing_style": "path"},
    connect_timeout=5,
    read_timeout=30,
    retries={"mode": "standard", "total_max_attempts": 3},
    max_pool_connections=32,
    # Many servers other than Amazon's refuse the checksum trailers that boto sends by default.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


@contextmanager
def _translate_s3_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (BotoCoreError, ClientError) as error:
        if isinstance(error, ClientError) and error.response["Error"].get("Code") == "NoSuchKey":
            raise FileNotFoundError(f"The bucket has no file {name}") from error
        raise StorageUnavailable(f"S3 storage: {error}") from error


class CachedS3Storage(S3Storage):
    def __init__(self, *, cache_directory: Path, cache_bytes: int, **kwargs: Any) -> None:
        super().__init__(client_config=CLIENT_CONFIG, **kwargs)
        self.transfer_config.use_threads = False
        self.cache = FileCache(cache_directory, cache_bytes)

    @cached_property
    def connection(self) -> Any:
        # Shared by all threads, which only call its thread-safe client. The base class creates
        # a connection per thread, which takes longer than most downloads.
        return super().connection

    def copy_to(self, name: str, target: IO[bytes]) -> None:
        """Copy the object `name` from the bucket to `target`, bypassing the cache."""
        with _translate_s3_errors(name):
            response = self.connection.meta.client.get_object(
                Bucket=self.bucket_name, Key=self._normalize_name(name)
            )
            with closing(response["Body"]) as body:
                shutil.copyfileobj(body, target, 2**20)

    def _open(self, name: str, mode: str = "rb") -> File:
        return File(self.cache.open(name, partial(self.copy_to, name)), name)

    def _save(self, name: str, content: File) -> str:
        with _translate_s3_errors(name):
            if content.size >= self.transfer_config.multipart_threshold:
                name = super()._save(name, content)
            else:
                # The base class sends the same request, after building classes and a transfer.
                self.connection.meta.client.put_object(
                    Bucket=self.bucket_name,
                    Key=self._normalize_name(name),
                    Body=b"".join(content.chunks(2**20)),
                    **self._get_write_parameters(name, content),
                )
        # Warm the cache, as the first read is often local. The upload has already succeeded.
        with suppress(OSError):
            self.cache.open(name, lambda target: target.writelines(content.chunks(2**20))).close()
        return name

    def delete(self, name: str) -> None:
        self.cache.evict_file(name)
        with _translate_s3_errors(name):
            super().delete(name)

    def exists(self, name: str) -> bool:
        with _translate_s3_errors(name):
            return super().exists(name)
