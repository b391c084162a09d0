"""An S3 server on loopback: SeaweedFS's `weed`, from the conda-forge package `seaweedfs`."""

import json
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.servers import BackgroundProcess, find_free_port, wait_until

ACCESS_KEY, SECRET_KEY, REGION, BUCKET = "drill", "drill-secret", "us-east-1", "poolhouse"


class S3Server(BackgroundProcess):
    def __init__(self, directory: Path) -> None:
        weed = shutil.which("weed") or sys.exit(
            "Put SeaweedFS's `weed` on the PATH (conda-forge: seaweedfs), or pass --local-files."
        )
        directory.mkdir()
        identity = {
            "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
            "actions": ["Admin"],
        }
        (directory / "s3.json").write_text(
            json.dumps({"identities": [{"name": ACCESS_KEY, **identity}]})
        )
        services = ("master", "volume", "filer", "s3")
        ports = {
            f"{service}.port{suffix}": find_free_port()
            for service in services
            for suffix in ("", ".grpc")
        }
        self.url = f"http://127.0.0.1:{ports['s3.port']}"
        super().__init__(
            [
                *(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
                *("-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=32"),
                *("-volume.preStopSeconds=0", "-filer.localSocket=filer.sock"),
                *("-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock"),
                *(f"-{name}={port}" for name, port in ports.items()),
            ],
            cwd=directory,
        )

    @property
    def settings(self) -> dict[str, str]:
        return {
            "POOLHOUSE_S3_URL": f"{self.url}/{BUCKET}/site",
            "POOLHOUSE_S3_ACCESS_KEY": ACCESS_KEY,
            "POOLHOUSE_S3_SECRET_KEY": SECRET_KEY,
            "POOLHOUSE_S3_REGION": REGION,
        }

    def accepts_writes(self) -> bool:
        client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name=REGION,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
            config=Config(retries={"total_max_attempts": 1}, read_timeout=10),
        )
        try:
            if not client.list_buckets().get("Buckets"):
                client.create_bucket(Bucket=BUCKET)
            client.put_object(Bucket=BUCKET, Key="ready", Body=b"x" * 2**16)
        except BotoCoreError, ClientError:
            return False
        return True


@contextmanager
def run_s3_server(directory: Path) -> Iterator[S3Server]:
    with S3Server(directory) as server:
        wait_until(server.accepts_writes)
        yield server
        server.popen.kill()  # Its data is temporary, and a clean shutdown is slow.
