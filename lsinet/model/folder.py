"""A model's folder. `model.json` names the data files with their checksums, and is replaced last,
so whenever a save is cut short the old model or the new one is there, whole. Loading runs no code.

Nothing here needs torch, so a folder can be read while torch is imported.
"""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout

from lsinet.errors import ModelError
from lsinet.files import write_bytes
from lsinet.model import database

FORMAT = 1
MANIFEST = "model.json"
MARK = ".lsinet"
_DATA_FILE = re.compile(r"(tensors|texts)-[0-9a-f]{16}\.(safetensors|json)")


class Contents(NamedTuple):
    manifest: dict[str, Any]
    texts: dict[str, Any]
    arrays: dict[str, np.ndarray]


def check_target(folder: Path) -> None:
    """Refuse a place that holds anything but a model."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir()) and not _is_ours(folder)):
        raise ModelError(f"{folder} is not an lsinet model, so it is left alone. Name a new or empty folder.")


def own_files(folder: Path) -> list[Path]:
    """What no output may replace."""
    data = [path for path in folder.glob("*-*") if _DATA_FILE.fullmatch(path.name)]
    return [folder / MANIFEST, folder / database.FILE, *data]


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Make the folder lsinet's, and keep other writers out of it."""
    check_target(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARK).touch()
    lock = FileLock(folder.resolve() / ".lock", timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except Timeout:
        raise ModelError(
            f"Another run is writing to {folder}. Wait for it, or name another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


def save(
    folder: Path, manifest: dict[str, Any], texts: dict[str, Any], arrays: dict[str, np.ndarray]
) -> None:
    contents = {
        ("texts", "json"): json.dumps(texts, separators=(",", ":")).encode(),
        ("tensors", "safetensors"): safetensors.numpy.save(arrays),
    }
    files = {}
    for (part, ending), content in contents.items():
        checksum = sha256(content).hexdigest()
        files[part] = {"name": f"{part}-{checksum[:16]}.{ending}", "sha256": checksum}
    manifest = {"product": "lsinet", "format": FORMAT, **manifest, "files": files}
    with writing(folder):
        before = {path.name for path in folder.iterdir()}
        try:
            for (part, _), content in contents.items():
                write_bytes(folder / files[part]["name"], content)
        except OSError:  # half a model would keep the disk full
            _remove_data(folder, before)
            raise
        write_bytes(
            folder / MANIFEST, json.dumps(manifest | {"sha256": _checksum(manifest)}, indent=1).encode()
        )
        _remove_data(folder, {file["name"] for file in files.values()})


def _remove_data(folder: Path, kept: set[str]) -> None:
    for path in folder.iterdir():
        if _DATA_FILE.fullmatch(path.name) and path.name not in kept:
            path.unlink()


def load(folder: Path) -> Contents:
    while True:
        manifest = read_manifest(folder)
        try:
            texts, tensors = (_content(folder, manifest["files"][part]) for part in ("texts", "tensors"))
            return Contents(manifest, json.loads(texts), safetensors.numpy.load(tensors))
        except FileNotFoundError as error:
            if read_manifest(folder) == manifest:  # or else it was replaced just now
                raise ModelError(f"The model is incomplete: {error.filename} is missing.") from None
        except (ValueError, safetensors.SafetensorError):
            raise ModelError(f"The data files in {folder} are not lsinet's. Train again.") from None


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        if (folder / MARK).exists():
            raise ModelError(f"The training of {folder} has not finished. Run it again, with --resume.")
        raise ModelError(f"There is no model in {folder}. Make one with `lsinet train --out {folder}`.")
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        raise ModelError(f"{path} is damaged: it is not valid JSON. Restore it, or train again.") from None
    if not isinstance(manifest, dict) or manifest.get("product") != "lsinet":
        raise ModelError(f"{path} does not describe an lsinet model.")
    if manifest.get("format") != FORMAT:
        raise ModelError(
            f"{folder} has model format {manifest.get('format')}, and this lsinet reads format {FORMAT}. "
            "Upgrade lsinet to open a newer model."
        )
    if manifest.pop("sha256", None) != _checksum(manifest):
        raise ModelError(f"{path} was altered: its checksum does not match. Restore it, or train again.")
    return manifest


def _is_ours(folder: Path) -> bool:
    """A copy made with `cp model/*` has lost its mark."""
    try:
        return (folder / MARK).exists() or bool(read_manifest(folder))
    except ModelError:
        return False


def _checksum(manifest: dict[str, Any]) -> str:
    return sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _content(folder: Path, file: dict[str, str]) -> bytes:
    path = folder / Path(file["name"]).name
    content = path.read_bytes()
    if sha256(content).hexdigest() != file["sha256"]:
        raise ModelError(
            f"{path} is truncated or altered: its checksum does not match. Restore it, or train again."
        )
    return content
