import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "python.md"


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(block, names)
    assert names["scores"]["micro_f1"] > names["scores"]["baselines"]["commonest"]["micro_f1"]
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {"model", "report.html", "model.onnx", "mandl.onnx", "model.ckpt"}
