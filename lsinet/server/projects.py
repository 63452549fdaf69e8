"""The models being served, each replaced when its folder is trained anew."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from lsinet.errors import ConfigError
from lsinet.model import Model, folder, load
from lsinet.server.documents import to_record

log = logging.getLogger("lsinet")


class Project:
    """A request takes `model` once, and keeps that one to its end."""

    def __init__(self, path: str | os.PathLike[str], device: str) -> None:
        self.path, self.device = Path(os.path.abspath(path)), device  # noqa: PTH100  (a link stays a link)
        self.id = self.path.name
        self._seen = self._stamp()
        self.model = self._load()

    def refresh(self) -> None:
        """The old model answers until the new one is ready, and goes on if that cannot be loaded."""
        if (stamp := self._stamp()) in (None, self._seen):
            return
        self._seen = stamp
        try:
            self.model = self._load()
            log.info("Loaded the new model in %s.", self.path)
        except Exception as error:  # whatever it is, the watch must go on
            log.warning("%s The previous model goes on answering.", error)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            stat = (self.path / folder.MANIFEST).stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def _load(self) -> Model:
        model = load(self.path, self.device)
        # One answer builds the indexes, before anyone waits on them.
        list(model.results([to_record(model, "text", ["term"], {})]))
        return model


def open_projects(paths: Iterable[str | os.PathLike[str]], device: str) -> dict[str, Project]:
    projects: dict[str, Project] = {}
    for path in paths:
        project = Project(path, device)
        if projects.setdefault(project.id, project) is not project:
            raise ConfigError(f'Two models are named "{project.id}". Rename a folder, or link to it.')
    return projects


async def served(project_id: str, request: Request) -> Model:
    if project_id not in request.app.state.projects:
        raise HTTPException(404, f"Project '{project_id}' not found.")
    return request.app.state.projects[project_id].model


Served = Annotated[Model, Depends(served)]
