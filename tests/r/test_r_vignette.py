import re

from r_tools import ROOT, find_r_blocks

from vignettes.render import render_r


def test_r_vignette_knits_without_warnings_and_matches_its_page(r_library, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    rendered = render_r(tmp_path, r_library).read_text(encoding="utf-8")
    figure_paths = re.findall(r"!\[.+\]\((.+)\)", rendered)
    assert figure_paths
    assert all((tmp_path / path).exists() for path in figure_paths)
    assert "#> Warning" not in rendered
    committed = (ROOT / "vignettes" / "from_r.md").read_text(encoding="utf-8")
    assert find_r_blocks(rendered) == find_r_blocks(committed), "Run scripts/vignettes.py."
