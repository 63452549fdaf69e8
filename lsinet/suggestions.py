"""What a model says of a record."""

from dataclasses import dataclass, field
from typing import Any

NOTHING_KNOWN = "no known descriptor or word"


@dataclass(slots=True)
class Suggestion:
    id: str
    label: str
    score: float  # a probability
    assigned: bool
    because: list[dict[str, Any]] | None = None
    precedents: list[dict[str, Any]] | None = None
    accepted: bool = False  # by a person

    def to_dict(self) -> dict[str, Any]:
        found = {"id": self.id, "label": self.label, "score": self.score, "assigned": self.assigned}
        if self.because is not None:
            found |= {"because": self.because, "precedents": self.precedents}
        if self.accepted:
            found["accepted"] = True
        return found


@dataclass(slots=True)
class Result:
    id: str
    suggestions: list[Suggestion] = field(default_factory=list)  # best first
    reason: str | None = None  # why there are none
    accepted: list[Suggestion] = field(default_factory=list)  # all of a person's, whatever the limit
    rejected: list[str] = field(default_factory=list)  # by a person

    def to_dict(self) -> dict[str, Any]:
        found = {"id": self.id, "suggestions": [suggestion.to_dict() for suggestion in self.suggestions]}
        more: dict[str, Any] = {"reason": self.reason, "rejected": self.rejected}
        return found | {key: value for key, value in more.items() if value}
