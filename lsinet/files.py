"""Files that appear whole or not at all."""

import errno
import io
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

_DRAFT = re.compile(r"\..*\.lsinet-[0-9a-f]{8}\.part", re.DOTALL)

if sys.platform == "win32":

    def _hold(file: IO[bytes], wait: bool) -> None:
        """Nothing to do: a file that is open cannot be removed."""

else:
    import fcntl

    def _hold(file: IO[bytes], wait: bool) -> None:
        """The lock ends with its process, however that ends."""
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_SH | fcntl.LOCK_NB)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path`, durably, if the block ends without an error."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or device must not be renamed away
        with io.BufferedWriter(_Output(Path(path), "w", path)) as file:
            yield file
        return
    target = Path(path).resolve()
    _remove_drafts(target.parent)
    with _draft(target, path) as (draft, file):
        if target.exists():
            shutil.copymode(target, draft)
        yield file
        with _naming(path):
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()
            draft.replace(target)
    _sync_folder(target.parent)


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _remove_drafts(folder: Path) -> None:
    """Remove what killed runs left half written. A run that is alive holds its draft."""
    with suppress(OSError):
        for name in filter(_DRAFT.fullmatch, os.listdir(folder)):  # noqa: PTH208  (the folder may be huge)
            with suppress(OSError), (folder / name).open("rb") as file:
                _hold(file, wait=False)
                if sys.platform == "win32":
                    file.close()
                (folder / name).unlink()


@contextmanager
def _draft(target: Path, shown: str | os.PathLike[str]) -> Iterator[tuple[Path, BinaryIO]]:
    while True:
        draft = target.with_name(f".{target.name[:50]}.lsinet-{secrets.token_hex(4)}.part")
        try:
            with io.BufferedWriter(_Output(draft, "x", shown)) as file:
                with suppress(OSError):  # where there are no locks, no draft is taken for dead either
                    _hold(file, wait=True)
                if draft.exists():  # or else another run removed it in the moment before it was held
                    yield draft, file
                    return
        finally:
            with suppress(OSError):
                draft.unlink()


class _Output(io.FileIO):
    """Its errors name the file that the user asked for, so they say which disk is full."""

    def __init__(self, path: Path, mode: str, shown: str | os.PathLike[str]) -> None:
        self.shown = shown
        with _naming(shown):
            super().__init__(path, mode)

    def write(self, content: Any) -> int:
        with _naming(self.shown):
            return super().write(content)


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None


def _sync_folder(folder: Path) -> None:
    """Make the folder's new and renamed entries survive a power cut, where it can be opened."""
    with suppress(PermissionError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network drives cannot
                raise
        finally:
            os.close(descriptor)
