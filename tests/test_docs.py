"""Every Python example in the README and the manual runs, and every link resolves."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def extract_examples(page):
    """Return the page's Python code at its own line numbers, so that tracebacks point there."""
    text = page.read_text(encoding="utf-8")
    code = ""
    for match in EXAMPLE.finditer(text):
        blank_line_count = text.count("\n", 0, match.start(1)) - code.count("\n")
        code += "\n" * blank_line_count + match[1]
    return code


def get_page_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if extract_examples(page)], ids=get_page_name
)
@pytest.mark.filterwarnings("error::fdmean.FitWarning")
def test_examples_run_without_fit_warnings(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = extract_examples(page)
    if "rpy2" in code:
        # An embedded R cannot be stopped, and would carry this page's state into other tests.
        monkeypatch.setenv("PYTHONPATH", str(ROOT))
        subprocess.run([sys.executable, "-c", code], check=True)
    else:
        exec(compile(code, page, "exec"), {"__name__": "__main__"})
        pyplot.close("all")


def test_readme_has_an_example():
    assert "import fdmean" in extract_examples(ROOT / "README.md")


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("vignettes/*.md"))], ids=get_page_name
)
def test_link_targets_and_anchors_exist(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        assert not anchor or anchor in list_anchors(file), f"{target}#{anchor}"
