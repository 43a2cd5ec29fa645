"""Every Python snippet of the manual runs, every link in it leads somewhere, and the demo works."""

import inspect
import re
import runpy
import sys
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest

import logreg_c

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SNIPPET = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
LOCAL_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
# Snippets that import one of these are skipped without the extra `test-interop`.
OPTIONAL_IMPORT = re.compile(r"^(?:import|from) (skl2onnx|onnxruntime|shap)\b", re.MULTILINE)


@pytest.fixture(autouse=True)
def scratch_directory_and_no_screen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    plt.close("all")


def snippets(page):
    """Each snippet, padded so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    for match in SNIPPET.finditer(text):
        source = re.sub(f"(?m)^{match[1]}", "", match[2])
        yield "\n" * text.count("\n", 0, match.start(2)) + source


@pytest.mark.parametrize("page", [p for p in PAGES if any(snippets(p))], ids=lambda p: p.name)
def test_snippets_run(page):
    namespace = {"__name__": "__main__"}
    for source in snippets(page):
        for module in OPTIONAL_IMPORT.findall(source):
            pytest.importorskip(module)
        exec(compile(source, str(page), "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_local_links_exist(page):
    prose = CODE.sub("", page.read_text(encoding="utf-8"))
    assert [link for link in LOCAL_LINK.findall(prose) if not (page.parent / link).exists()] == []


def test_demo_prints_results_and_saves_pictures(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["demo.py", "pictures"])
    runpy.run_path(str(ROOT / "examples" / "demo.py"), run_name="__main__")
    accuracies = re.findall(r"accuracy (0\.\d+|1\.0+)", capsys.readouterr().out)
    assert len(accuracies) == 4
    assert min(map(float, accuracies)) > 0.9
    assert len(list((tmp_path / "pictures").glob("*.png"))) == 6


@pytest.mark.parametrize("module", [logreg_c, logreg_c.plot, logreg_c.stats])
def test_signatures_can_be_read(module):
    """Reading one evaluates its annotations, unless its module imports them from __future__."""
    public = [getattr(module, name) for name in module.__all__]
    methods = [
        method for cls in public for _, method in inspect.getmembers(cls, inspect.isfunction)
    ]
    functions = [*filter(inspect.isfunction, public), *methods]
    assert [inspect.signature(function) for function in functions]
