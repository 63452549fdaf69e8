"""Annif's REST API, with descriptors and reasons added."""

from importlib.metadata import version
from typing import Annotated, Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from lsinet.model import Model
from lsinet.records import Record, clean
from lsinet.server.access import writer
from lsinet.server.documents import MAX_TERMS, to_record
from lsinet.server.projects import Served, served
from lsinet.suggestions import Suggestion

router = APIRouter(prefix="/v1", tags=["Annif's API"])
MAX_BATCH, MAX_LEARN = 32, 1000
SHORT = 1000  # bytes: such a request is answered sooner than a thread could be woken for it
FORM = "application/x-www-form-urlencoded"
LANGUAGE = "und"  # BCP 47's "undetermined": a model takes any


class Options(BaseModel):
    limit: int = Field(10, ge=0, description="The most suggestions to give.")
    threshold: float = Field(0, ge=0, le=1, description="The lowest score to give.")
    language: str = Field("", description="Taken and not used: labels are in the model's one language.")
    explain: bool = Field(False, description="Add `because` and `precedents` to each suggestion.")


class Content(BaseModel):
    text: str = Field("", description="Text, or descriptors with `;` between them.")
    terms: list[str] = Field([], max_length=MAX_TERMS, description="Descriptors. In a form, repeat it.")


class Question(Options, Content):
    pass


# The commonest call is routed past FastAPI and reads its own form, which saves a quarter of its time.
SUGGEST = "/projects/{project_id}/suggest"
_QUESTION = {
    "parameters": [{"name": "project_id", "in": "path", "required": True, "schema": {"type": "string"}}],
    "requestBody": {"required": True, "content": {FORM: {"schema": Question.model_json_schema()}}},
}


class Document(Content):
    document_id: str | None = Field(None, max_length=2000)
    metadata: dict[str, str] = Field({}, description="Values for the model's fields, by name.")

    def record(self, model: Model) -> Record:
        record = to_record(model, self.text, self.terms, self.metadata)
        record.id = clean(self.document_id or record.id)
        return record


class Subject(BaseModel):
    uri: str = Field(description="The class's id, which need not be a URI.")


class IndexedDocument(Document):
    subjects: list[Subject] = Field([], max_length=MAX_TERMS, description="All of the document's classes.")


class Batch(BaseModel):
    documents: list[Document] = Field(max_length=MAX_BATCH)


class Hit(BaseModel):
    uri: str
    label: str
    notation: str | None
    score: float = Field(description="A probability.")
    assigned: bool = Field(description="The model's decision.")


class Hits(BaseModel):
    results: list[Hit]


class BatchHits(Hits):
    document_id: str | None


@router.post(SUGGEST, response_model=Hits, openapi_extra=_QUESTION)
async def suggest(request: Request) -> JSONResponse:
    """Suggest classes for one record. Any `metadata_NAME` fills the model's field NAME."""
    model, body = await served(request.path_params["project_id"], request), await request.body()

    def answer() -> JSONResponse:
        question, metadata = _question(body)
        record = to_record(model, question.text, question.terms, metadata)
        return JSONResponse({"results": _hits(model, [record], question)[0]})

    return answer() if len(body) < SHORT and b"explain=" not in body else await run_in_threadpool(answer)


@router.post("/projects/{project_id}/suggest-batch", response_model=list[BatchHits])
def suggest_batch(model: Served, batch: Batch, options: Annotated[Options, Query()]) -> JSONResponse:
    """Suggest classes for up to 32 records."""
    hits = _hits(model, [document.record(model) for document in batch.documents], options)
    pairs = zip(hits, batch.documents, strict=True)
    return JSONResponse([{"results": found, "document_id": one.document_id} for found, one in pairs])


@router.post("/projects/{project_id}/learn", status_code=204, dependencies=[Depends(writer)])
def learn(model: Served, documents: Annotated[list[IndexedDocument], Body(max_length=MAX_LEARN)]) -> None:
    """Keep indexed records as corrections. They are on disk, and count, by the time of the answer."""
    records = [document.record(model) for document in documents]
    for place, (record, document) in enumerate(zip(records, documents, strict=True)):
        record.targets = model.corrections.spelt(subject.uri for subject in document.subjects)
        if not (record.targets and record.has_input):  # 204 has no body in which to say what was left out
            lack = "`text` or `terms`" if record.targets else "`subjects` that may be learnt"
            raise HTTPException(400, f"body.{place}: the document has no {lack}. Nothing was kept.")
    if records:
        model.learn(records)


@router.get("/")
async def show_info() -> dict[str, str]:
    """Name the service and its version."""
    return {"title": "lsinet", "version": version("lsinet")}


@router.get("/projects")
def list_projects(request: Request) -> dict[str, Any]:
    """List the models."""
    return {"projects": [show_project(id, one.model) for id, one in request.app.state.projects.items()]}


@router.get("/projects/{project_id}")
def show_project(project_id: str, model: Served) -> dict[str, Any]:
    """Describe a model."""
    size = len(model.corrections.ids)
    return {
        "project_id": project_id,
        "name": project_id,
        "language": LANGUAGE,
        "backend": {"backend_id": "lsinet"},
        "vocab": {"vocab_id": project_id, "languages": [LANGUAGE], "size": size, "loaded": True},
        "vocab_language": LANGUAGE,
        "is_trained": True,
        "modification_time": model.training["trained"],
    }


@router.get("/vocabs")
def list_vocabs(request: Request) -> dict[str, Any]:
    """List the models' vocabularies of classes."""
    return {"vocabs": [project["vocab"] for project in list_projects(request)["projects"]]}


def _question(body: bytes) -> tuple[Question, dict[str, str]]:
    try:
        form = parse_qs(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=2 * MAX_TERMS)
    except ValueError:
        raise HTTPException(400, f"Send a form in UTF-8, of at most {2 * MAX_TERMS:,} fields.") from None
    metadata = {key[9:]: ";".join(values) for key, values in form.items() if key.startswith("metadata_")}
    if not (metadata or "text" in form or "terms" in form):
        raise HTTPException(400, f"Send `text` or `terms`, as {FORM}.")
    given = {key: values if key == "terms" else values[-1] for key, values in form.items()}
    return Question.model_validate(given), metadata


def _hits(model: Model, records: list[Record], options: Options) -> list[list[dict[str, Any]]]:
    notations = model.schema.vocabulary(model.schema.fields.target).notations

    def hit(suggestion: Suggestion) -> dict[str, Any]:
        found = suggestion.to_dict()
        return {"uri": found.pop("id"), "notation": notations.get(suggestion.id, [None])[0], **found}

    return [
        [hit(one) for one in result.suggestions[: options.limit] if one.score >= options.threshold]
        for _, result in model.results(records, max(1, options.limit), explain=options.explain)
    ]
