"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path`, durably, if the block ends without an error."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device must not be renamed away
        with Path(path).open("wb") as file:
            yield file
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    finally:
        if draft.exists():
            draft.unlink()
    sync_folder(target.parent)


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def sync_folder(folder: Path) -> None:
    """Make the folder's new and renamed entries survive a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
