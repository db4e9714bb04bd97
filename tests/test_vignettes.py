"""The vignettes run, the assertions behind their claims hold, and their pages are current."""

import re

import jupytext
import pytest

from vignettes.render import HERE, SCRIPTS, render_script

STALE_PAGE_MESSAGE = "Run scripts/vignettes.py."


def find_figure_paths(text):
    return re.findall(r"!\[.+\]\((.+)\)", text)


@pytest.mark.parametrize("source", SCRIPTS, ids=lambda source: source.stem)
def test_vignette_runs_and_its_claims_hold(source, tmp_path):
    text = render_script(source, tmp_path).read_text(encoding="utf-8")
    assert find_figure_paths(text) and all(
        (tmp_path / figure).exists() for figure in find_figure_paths(text)
    )
    assert str(HERE.parent) not in text

    committed = source.with_suffix(".md").read_text(encoding="utf-8")
    assert find_figure_paths(committed) == find_figure_paths(text), STALE_PAGE_MESSAGE
    for cell in jupytext.read(source).cells:
        assert (cell.source in committed) == (cell.source in text), STALE_PAGE_MESSAGE


def test_cells_are_rendered_according_to_their_tags(tmp_path):
    source = tmp_path / "small.py"
    source.write_text(
        "# %% [markdown]\n# # Title\n\n"
        '# %%\nimport pandas as pd\nprint("shown")\npd.DataFrame({"a": [1 / 3]})\n\n'
        '# %% tags=["prose"]\nprint(f"Two and\\ntwo make {2 + 2}.")\n\n'
        '# %% tags=["check"]\nassert pd\n'
    )
    blocks = render_script(source, tmp_path).read_text().strip().split("\n\n")
    assert blocks[1] == "# Title"
    assert blocks[3:] == [
        "```text\nshown\n```",
        "| a     |\n| ----- |\n| 0.333 |",
        "Two and two make 4.",
    ]


def test_failed_check_cell_prevents_rendering(tmp_path):
    source = tmp_path / "wrong.py"
    source.write_text('# %% tags=["check"]\nassert 2 + 2 == 5\n')
    with pytest.raises(AssertionError):
        render_script(source, tmp_path)
    assert not (tmp_path / "wrong.md").exists()
