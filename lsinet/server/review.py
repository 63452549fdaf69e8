"""What the review page asks of the server. The browser keeps the file; only decisions are kept here."""

import math
from itertools import starmap
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from lsinet import search, writers
from lsinet.errors import InputError
from lsinet.features.tokens import name_of
from lsinet.model import Model
from lsinet.model.about import about
from lsinet.model.decisions import Decision
from lsinet.readers.source import ending
from lsinet.readers.values import Identifiers
from lsinet.records import MarcSource, Record, clean
from lsinet.server.access import writer
from lsinet.server.completion import complete
from lsinet.server.documents import MAX_TERMS
from lsinet.server.projects import Served
from lsinet.server.uploads import Upload, read_upload
from lsinet.suggestions import Result

router = APIRouter(prefix="/review", tags=["The review page"])
SHOWN, HITS = 7, 20  # suggestions, and records found
Values = Annotated[list[str], Field(max_length=MAX_TERMS)]
Format = Literal["csv", "xlsx", "jsonl", "mrc", "xml"]


class Fields(BaseModel):
    """A record, with its descriptors and text by field."""

    id: str = "query"
    title: str = ""
    terms: dict[str, Values] = {}
    text: dict[str, str] = Field({}, max_length=100)

    def record(self, model: Model) -> Record:
        schema = model.schema
        terms = {
            field: Identifiers(schema, field).read(self.terms.get(field, [])) for field in schema.fields.terms
        }
        text = {clean(field): clean(value) for field, value in self.text.items()}
        return Record(clean(self.id), terms, text, title=clean(self.title))


class Verdict(BaseModel):
    record: Fields
    accepted: Values = Field([], description="All of the record's classes, the main one first.")
    rejected: Values = []


class Search(BaseModel):
    record: Fields | None = None
    like: str | None = Field(None, description="An indexed record's id, in place of `record`.")
    method: str | None = None


@router.get("")
def describe(request: Request) -> dict[str, Any]:
    """List the models with their fields, and say how writing is allowed."""
    access, projects = request.app.state.access, request.app.state.projects
    return {
        "writing": "token" if access.token else "open" if access.is_private else "off",
        "models": [
            {
                "id": id,
                "fields": vars(one.model.schema.fields),
                "methods": search.methods(one.model),
                "records": len(one.model.store),
            }
            for id, one in projects.items()
        ],
    }


@router.get("/{project_id}/complete")
def autocomplete(
    model: Served, kind: Literal["terms", "classes"], typed: Annotated[str, Query(max_length=200)]
) -> list[dict[str, Any]]:
    """Complete a descriptor or a class."""
    return complete(model, typed, kind == "classes")


@router.post("/{project_id}/suggest")
def explain(model: Served, fields: Fields) -> dict[str, Any]:
    """Suggest classes with their reasons, and give the record's standing decision."""
    record = fields.record(model)
    decision = model.corrections.on(record)
    ((_, result),) = model.results(
        [record], SHOWN + len(decision.record.targets if decision else ()), explain=True
    )
    return result.to_dict() | {
        "decided": decision and len(decision.record.targets),
        "rejected": _labelled(model, decision.rejected if decision else []),
        "labels": {
            v: name_of(model.schema, field, v) or v for field in record.terms for v in record.terms[field]
        },
    }


@router.post("/{project_id}/file")
def open_file(model: Served, name: str, content: Upload) -> dict[str, Any]:
    """Read the file in the body, and list its records: those without classes first, least certain first."""
    records, corrections = read_upload(model, name, content), model.corrections
    queue = []
    for record, result in model.results(records):
        decision = corrections.on(record)
        queue.append(
            {
                "record": {field: getattr(record, field) for field in Fields.model_fields},
                "about": record.title or about(record, model.schema),
                "classes": _labelled(model, record.targets),
                "certainty": _certainty(result),
                "decided": decision and len(decision.record.targets),
            }
        )
    queue.sort(key=lambda item: (item["decided"] is not None, bool(item["classes"]), item["certainty"]))
    marc = ["mrc", "xml"] if isinstance(records[0].source, MarcSource) else []
    formats = sorted([*marc, "csv", "xlsx", "jsonl"], key=lambda kind: kind != ending(name))
    fields = model.schema.fields
    empty = [
        field
        for field in (*fields.terms, *fields.text)
        if not any(record.terms.get(field) or record.text.get(field) for record in records)
    ]
    return {"queue": queue, "formats": formats, "empty": empty}


@router.post("/{project_id}/decisions", status_code=201, dependencies=[Depends(writer)])
def decide(model: Served, verdict: Verdict) -> dict[str, int]:
    """Keep a decision, and give the number to undo it by."""
    record, spelt = verdict.record.record(model), model.corrections.spelt
    if barred := [name for name in verdict.accepted if not spelt([name])]:
        raise InputError(f'"{barred[0]}" is excluded or deprecated, so it cannot be saved. Untick it.')
    record.targets = spelt(verdict.accepted)
    rejected = [name for name in spelt(verdict.rejected) if name not in record.targets]
    if not (record.targets or rejected):
        raise InputError("Accept or reject a class first.")
    return {"number": model.decisions.add([Decision(record, model.schema, rejected)])[0]}


@router.delete("/{project_id}/decisions/{number}", status_code=204, dependencies=[Depends(writer)])
def undo(model: Served, number: Annotated[int, Field(ge=1, lt=2**63)]) -> None:
    """Take a decision back."""
    if not model.decisions.undo(number):
        raise HTTPException(404, f"There is no decision {number}.")


@router.get("/{project_id}/decisions", dependencies=[Depends(writer)])
def download_decisions(model: Served, format: Literal["csv", "xlsx"] = "csv") -> Response:
    """Give every decided record with its classes."""
    return _download(model, [decision.record for decision in model.corrections.decisions], format)


@router.post("/{project_id}/download")
def download(model: Served, name: str, format: Format, content: Upload, fill: bool = False) -> Response:
    """Give back the file in the body with a person's classes. With `fill`, the rest get the model's."""
    return _download(model, read_upload(model, name, content), format, fill)


@router.post("/{project_id}/search")
def find(model: Served, wanted: Search) -> list[dict[str, Any]]:
    """Find indexed records as `lsinet search` does, and give their classes."""
    record = wanted.record.record(model) if wanted.record else None
    found = search.hits_by_row(model, record, wanted.like, wanted.method, HITS)
    for row, hit in found.items():
        classes = model.store.record(row, model.classes).targets
        hit |= {"about": model.about(row), "classes": _labelled(model, classes)}
    return list(found.values())


def _labelled(model: Model, classes: list[str]) -> list[dict[str, str]]:
    return [{"id": name, "label": model.classes.label(name)} for name in model.corrections.spelt(classes)]


def _certainty(result: Result) -> float:
    """The chance that the model is right about every class, if it errs on each by itself."""
    if not result.suggestions:
        return 0
    best, *rest = result.suggestions  # a record needs some class, so the best counts as assigned
    others = math.prod(one.score if one.assigned else 1 - one.score for one in rest)
    return round(best.score * others, 4)


def _download(model: Model, records: list[Record], kind: str, fill: bool = False) -> Response:
    limit = max([10, *(len(decision.record.targets) for decision in model.corrections.decisions)])
    results = model.results(records, limit)
    content = writers.to_bytes(results if fill else starmap(_if_reviewed, results), model.schema, kind)
    headers = {"content-disposition": f'attachment; filename="reviewed.{kind}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


def _if_reviewed(record: Record, result: Result) -> tuple[Record, Result]:
    """A file for review often holds just the records that the model was unsure of."""
    if not (result.accepted or result.rejected):
        result.reason = "not reviewed"
        for suggestion in result.suggestions:
            suggestion.assigned = False
    return record, result
