"""Results for a person at a terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from lsinet.records import Record
from lsinet.suggestions import Result, Suggestion

MEASURES = {
    "mapping_recognition": "Mappings recognised",
    "non_mapping_recognition": "Non-mappings recognised",
    "overall_recognition": "Overall recognition",
    "errors_per_document": "Errors per document",
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "precision_at_1": "Precision at 1",
    "ndcg_at_5": "nDCG@5",
    "f1_at_5": "F1@5",
    "hierarchical_precision": "Hierarchical precision",
    "hierarchical_recall": "Hierarchical recall",
}
_BANDS = {"unseen": "none", "rare": "1 to 9", "medium": "10 to 99", "common": "100 or more"}
_WORTH_REASONS = 0.1  # those of ten unlikely classes would push the likely one off the screen
_console = Console(markup=False, emoji=False, highlight=False)  # users' text stays text


def _table(first: str, *numbers: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name in numbers:
        table.add_column(name, justify="right")
    return table


def print_scores(scores: dict[str, Any], kind: str) -> None:
    """`scores` is what `Model.evaluate` returns."""
    _console.print(
        f"Scores on {scores['records']:,} {kind} records and {scores['classes']:,} classes\n", style="bold"
    )
    table = _table("", "Model", "95% interval", "Suggest\nnothing", "Commonest\nclasses")
    for key, name in MEASURES.items():
        if key in scores:
            interval = " – ".join(f"{bound:.3f}" for bound in scores["intervals"].get(key, ()))
            baselines = (
                f"{other[key]:.3f}" if key in other else "" for other in scores["baselines"].values()
            )
            table.add_row(name, f"{scores[key]:.3f}", interval, *baselines)
    _console.print(table, "")
    table = _table("A class's training records", "Classes", "Mappings", "Recognised", "Micro-F1")
    for key, band in scores["by_frequency"].items():
        counts = (f"{band[name]:,}" for name in ("classes", "mappings"))
        table.add_row(_BANDS[key], *counts, f"{band['mapping_recognition']:.3f}", f"{band['micro_f1']:.3f}")
    _console.print(table, "")
    automatic = scores["automatic"]
    reached = f", {automatic['precision']:.1%} of them rightly" if automatic["share_of_records"] else ""
    lines = [
        f"Calibration error of the best suggestion: {scores['calibration_error']:.3f}.",
        f"With --precision {automatic['target_precision']:g}, {automatic['share_of_records']:.1%} "
        f"of the records get classes without review{reached}.",
    ]
    if scores["records_in_training"]:
        lines.append(f"{scores['records_in_training']:,} of the records were also in the training data.")
    if new := scores.get("without_training_records"):
        lines.append(f"Without them, micro-F1 is {new['micro_f1']:.3f} and nDCG@5 {new['ndcg_at_5']:.3f}.")
    _console.print("\n".join(lines), soft_wrap=True)


def print_result(record: Record, result: Result) -> None:
    about = record.title or "; ".join(
        [*(term for terms in record.terms.values() for term in terms), *record.text.values()]
    )
    _console.print(f"{result.id}  {about}", style="bold", no_wrap=True, overflow="ellipsis")
    if any(one.because is not None for one in result.suggestions):
        for place, one in enumerate(result.suggestions):
            _print_reasons(one, in_full=not place or one.assigned or one.score >= _WORTH_REASONS)
        _console.print()
        return
    table = Table(box=None, show_header=False)
    for one in result.suggestions:
        label = one.label if one.label != one.id else ""
        table.add_row(
            "✓" * one.assigned or " ",
            f"{one.score:.2f}",
            one.id,
            label,
            style=None if one.assigned else "dim",
        )
    _console.print(table if result.suggestions else f"  No suggestion: {result.reason}.\n", "")


def _print_reasons(one: Suggestion, in_full: bool) -> None:
    name = one.id if one.label == one.id else f"{one.id}  {one.label}"
    _console.print(f" {'✓' * one.assigned or ' '}  {one.score:.2f}  {name}", style="bold" * one.assigned)
    if not in_full:
        return
    reasons = [r for place, r in enumerate(one.because or ()) if not place or r["weight"] >= 0.005]
    weights = (f"{r.get('label', r['term'])} {r['weight']:+.2f}" for r in reasons)
    lines = [f"because  {', '.join(weights)}"]
    lines += [
        f"like     {p['cosine']:.2f}  {p['id']}  {p['title'] or p['about']}" for p in one.precedents or ()
    ]
    for line in lines:
        _console.print(" " * 10 + line, style="dim", no_wrap=True, overflow="ellipsis")


def print_info(info: dict[str, Any]) -> None:
    table = Table(box=None, show_header=False, pad_edge=False)
    for key, value in info.items():
        if key == "layers":
            value = " → ".join(map(str, value))
        elif key == "categories":
            value = "; ".join(value)
        elif isinstance(value, dict):
            shown = {
                name: ", ".join(item) if isinstance(item, tuple) else item for name, item in value.items()
            }
            value = "\n".join(f"{name}: {item}" for name, item in shown.items() if item != "")
        table.add_row(key.replace("_", " "), str(value))
    _console.print(table)


def print_study(study: dict[str, Any]) -> None:
    """`study` is what `lsinet background --json` prints."""
    pieces, records = study["background_records"], study["training_records"]
    _console.print(f"{pieces:,} pieces of background against {records:,} training records\n", style="bold")
    table = _table("Subset", "Pieces", "Cosine reached", "Training seen")
    for row in study["subsets"]:
        numbers = f"{row['pieces']:,}", f"{row['cosine']:.3f}", f"{row['training_seen']:.1%}"
        table.add_row(f"{row['method']} {row['subset']}%", *numbers, end_section=row["subset"] == 100)
    _console.print(table, "")
    _console.print(
        f"Half of the training records have a piece with cosine {study['median_training_cosine']:.3f} "
        f"or more. Pieces that share no term with them: {study['pieces_sharing_no_term']:,}.\n"
    )
    if "sweep" not in study:
        _console.print("Closeness alone does not show that the text helps. --sweep measures that.")
        return
    sweep, cells = study["sweep"], dict[str, list[str]]()
    _console.print(
        f"Accuracy in % by training size, ± its spread over {sweep['seeds']} seeds\n", style="bold"
    )
    for row in sweep["results"]:
        name = f"{row['method']} {row['subset']}%" if row["subset"] else "none"
        cells.setdefault(name, []).append(f"{100 * row['accuracy']:.1f} ± {100 * row['spread']:.1f}")
    table = _table("Subset", *(f"{size:,}" for size in sweep["sizes"]))
    for name, row in cells.items():
        table.add_row(name, *row, end_section=name.endswith(("none", "100%")))
    _console.print(table, "")
    _console.print(study["recommendation"]["text"], style="bold", soft_wrap=True)
