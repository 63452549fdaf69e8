"""A file in a request's body, as records. It is on disk only while it is read."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from lsinet import readers
from lsinet.errors import InputError
from lsinet.model import Model
from lsinet.readers.source import MEGABYTE, ending, unpacking_at_most
from lsinet.records import Record

MAX_RECORDS, MAX_UNPACKED = 50_000, 256 * MEGABYTE  # of one file


async def _upload(request: Request) -> bytes:
    return await request.body()


Upload = Annotated[bytes, Depends(_upload)]


def read_upload(model: Model, name: str, content: bytes) -> list[Record]:
    with TemporaryDirectory() as folder, unpacking_at_most(MAX_UNPACKED):
        kind = ending(name)
        path = Path(folder, f"upload.{kind if kind.isalnum() and len(kind) < 10 else ''}")
        path.write_bytes(content)
        try:
            records = list(islice(readers.read(path, model.schema, role="suggest"), MAX_RECORDS + 1))
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    if len(records) > MAX_RECORDS:
        advice = "Split it, or open what `lsinet suggest --review FILE` leaves for review."
        raise HTTPException(413, f"{name} has over {MAX_RECORDS:,} records, which is the limit. {advice}")
    if not records:
        raise InputError(f"{name} has no records.")
    return records
