"""The application, and the server that runs it."""

import asyncio
import gc
import logging
import os
import socket
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import torch
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from lsinet.errors import ConfigError, LsinetError, ModelError
from lsinet.server import annif, review
from lsinet.server.access import Access, Guard, problem
from lsinet.server.projects import open_projects

log = logging.getLogger("lsinet")
Folders = Iterable[str | os.PathLike[str]]
STATIC = Path(__file__).with_name("static")
WATCH = 0.25  # seconds between looks for a retrained model
MAX_CONNECTIONS = 512


def create_app(folders: Folders, access: Access | None = None, device: str = "auto") -> FastAPI:
    """FastAPI's own documentation pages load scripts from elsewhere, so /docs is ours."""
    app = FastAPI(
        title="lsinet", version=version("lsinet"), docs_url=None, redoc_url=None, lifespan=_watching
    )
    app.state.access = access = access or Access()
    app.state.projects = open_projects(folders, device)
    app.add_route(annif.router.prefix + annif.SUGGEST, annif.suggest, ["POST"], include_in_schema=False)
    app.include_router(annif.router)
    app.include_router(review.router)
    app.add_route("/", lambda request: FileResponse(STATIC / "review.html"))
    app.add_route("/docs", lambda request: FileResponse(STATIC / "docs.html"))
    app.mount("/static", StaticFiles(directory=STATIC))
    for kind in (HTTPException, RequestValidationError, ValidationError, LsinetError, OSError):
        app.add_exception_handler(kind, _refusal)
    if access.origins:
        app.add_middleware(CORSMiddleware, allow_origins=access.origins, allow_methods=["GET", "POST"])
    app.add_middleware(Guard, access=access)
    return app


def run(folders: Folders, port: int, access: Access, device: str = "auto") -> None:
    app, is_v6 = create_app(folders, access, device), ":" in access.host
    try:
        listener = socket.create_server(
            (access.host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET
        )
    except OSError as error:
        raise ConfigError(f"{error.strerror}. Choose another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or else an answer's body waits 40 ms
    url = f"http://{f'[{access.host}]' if is_v6 else access.host}:{listener.getsockname()[1]}/"
    log.info("Review at %s\nAnnif's API is at %sv1/ and described at %sdocs", url, url, url)
    if not (access.is_private or access.token):
        log.warning("Learning is off: others can reach this server, and it has no --token.")
    config = uvicorn.Config(app, log_level="warning", access_log=False, limit_concurrency=MAX_CONNECTIONS)
    torch.set_num_threads(1)  # requests are small, and each long one has a thread of its own
    torch.backends.mkldnn.set_flags(False)  # it takes longer to set up than one record takes to compute
    gc.freeze()  # or else the collector walks all of torch now and then, while a client waits
    uvicorn.Server(config).run([listener])


@asynccontextmanager
async def _watching(app: FastAPI) -> AsyncIterator[None]:
    async def watch() -> None:
        while True:
            await asyncio.sleep(WATCH)
            for project in app.state.projects.values():
                await asyncio.to_thread(project.refresh)

    task = asyncio.create_task(watch())
    yield
    task.cancel()


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(error.status_code, error.detail)
    if isinstance(error, RequestValidationError | ValidationError):
        first = error.errors()[0]
        return problem(400, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")
    return problem(503 if isinstance(error, ModelError | OSError) else 400, str(error))
