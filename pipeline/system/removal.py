"""Removing files so that a process that is paused, and wakes late, cannot remove their successors."""

import shutil
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from tagbeam.pipeline.system.storage import Location, no_google_credentials, own_endpoint


def remove_files(files: Sequence[Location], scratch: Location, check: Callable[[], object]) -> None:
    """Remove no file that was written after `check` passed and `scratch` was then emptied.

    On a disk that raises `FileNotFoundError`, and an object store passes over such a file.
    """
    if not files:
        return
    if not scratch.scheme:
        _move_to_bin(files, Path(scratch.path, uuid.uuid4().hex), check)
        return
    store: _Store = _S3(scratch) if scratch.scheme == "s3" else _Gcs(scratch)
    keys = [file.path.partition("/")[2] for file in files]
    try:
        found = [pair for pair in zip(keys, scratch.each(store.version, keys), strict=True) if pair[1]]
        check()
        scratch.each(lambda pair: store.delete(*pair), found)
    except store.errors as error:
        raise OSError(f"Cannot remove files near {files[0]}: {error}") from None


def _move_to_bin(files: Sequence[Location], folder: Path, check: Callable[[], object]) -> None:
    folder.mkdir(parents=True)
    try:
        check()
        for number, file in enumerate(files):
            try:
                Path(file.path).rename(folder / str(number))
            except FileNotFoundError:
                if not folder.is_dir():
                    raise
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class _Store(Protocol):
    """Arrow's file systems have no conditional requests, so these use each store's own client."""

    errors: tuple[type[Exception], ...]

    def version(self, key: str) -> Any: ...
    def delete(self, key: str, version: Any) -> None: ...


class _S3:
    def __init__(self, place: Location) -> None:
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError

        self._client, self._bucket = boto3.Session().client("s3"), place.path.partition("/")[0]
        self.errors: tuple[type[Exception], ...] = (BotoCoreError, ClientError)

    def _ask(self, request: Callable[..., dict[str, Any]], **fields: str) -> dict[str, Any]:
        try:
            return request(Bucket=self._bucket, **fields)
        except self._client.exceptions.ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] not in (404, 412):  # gone, or replaced
                raise
            return {}

    def version(self, key: str) -> Any:
        return self._ask(self._client.head_object, Key=key).get("ETag")

    def delete(self, key: str, version: Any) -> None:
        self._ask(self._client.delete_object, Key=key, IfMatch=version)


class _Gcs:
    def __init__(self, place: Location) -> None:
        from google.api_core import exceptions
        from google.auth.credentials import AnonymousCredentials
        from google.auth.exceptions import DefaultCredentialsError, GoogleAuthError
        from google.cloud.storage import Client

        endpoint = own_endpoint("gs")
        options = {"credentials": AnonymousCredentials(), "client_options": {"api_endpoint": endpoint}}
        try:
            self._bucket = Client(None, **(options if endpoint else {})).bucket(place.path.partition("/")[0])
        except DefaultCredentialsError:
            raise no_google_credentials(place) from None
        self._gone_or_replaced = (exceptions.NotFound, exceptions.PreconditionFailed)
        self.errors: tuple[type[Exception], ...] = (exceptions.GoogleAPIError, GoogleAuthError)

    def version(self, key: str) -> Any:
        blob = self._bucket.get_blob(key)
        return blob and blob.generation

    def delete(self, key: str, version: Any) -> None:
        with suppress(*self._gone_or_replaced):
            self._bucket.delete_blob(key, if_generation_match=version)
