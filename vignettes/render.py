"""Run vignettes, and write each as a Markdown page with its figures.

README.md in this directory describes the tags that a script's cells may have.
"""

import argparse
import ast
import io
import linecache
import os
import re
import subprocess
import sys
import tempfile
import textwrap
import warnings
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

import jupytext
import pandas as pd
from matplotlib import pyplot
from PIL import Image

from benchmarks import markdown
from fdmean import FitWarning

HERE = Path(__file__).parent
SCRIPTS = sorted(set(HERE.glob("*.py")) - {Path(__file__)})
R_MARKDOWN = HERE / "from_r.Rmd"


def render_script(source: Path, output_directory: Path) -> Path:
    """Run the jupytext script `source`, and write its page in `output_directory`."""
    namespace: dict[str, Any] = {"__name__": "__main__"}
    blocks = []
    figures = {}
    pyplot.close("all")  # An open figure would be attributed to the first cell.
    for cell_number, cell in enumerate(jupytext.read(source, fmt="py:percent").cells, 1):
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
            continue
        printed, value = execute_cell(cell.source, f"{source.name}, cell {cell_number}", namespace)
        blocks += format_code_cell(cell.source, cell.metadata.get("tags", []), printed, value)
        if pyplot.get_fignums():
            name = f"{source.stem}-{len(figures) + 1}.png"
            figures[name] = io.BytesIO()
            pyplot.savefig(figures[name], dpi=100)
            pyplot.close("all")
            blocks.append(f"![{cell.metadata['alt']}](figures/{name})")
    return write_page(source, "\n\n".join(blocks), figures, output_directory)


def render_r(output_directory: Path, library: Path) -> Path:
    """Knit the R vignette into `output_directory`, using the R package installed in `library`."""
    knit = "knitr::opts_knit$set(root.dir = getwd()); knitr::knit(commandArgs(TRUE), quiet = TRUE)"
    command = ["Rscript", "-e", f"invisible({{{knit}}})", str(R_MARKDOWN)]
    libraries = os.pathsep.join([str(library), os.environ.get("R_LIBS", "")])
    variables = {"R_LIBS": libraries, "RETICULATE_PYTHON": sys.executable, "LC_ALL": "C.UTF-8"}
    with tempfile.TemporaryDirectory() as working_directory:
        subprocess.run(command, cwd=working_directory, env=os.environ | variables, check=True)
        text = Path(working_directory, f"{R_MARKDOWN.stem}.md").read_text(encoding="utf-8")
        figures = {path.name: path for path in Path(working_directory).glob("figures/*.png")}
        return write_page(
            R_MARKDOWN, re.sub(r"\n{3,}", "\n\n", text).strip(), figures, output_directory
        )


def write_page(source: Path, text: str, figures: dict[str, Any], output_directory: Path) -> Path:
    """Replace the page of `source` and its `figures`, which are reduced to 256 colours."""
    (output_directory / "figures").mkdir(exist_ok=True)
    for old_figure in output_directory.glob(f"figures/{source.stem}-*.png"):
        old_figure.unlink()
    for name, png_file in figures.items():
        with Image.open(png_file) as image:
            palette_image = image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
        palette_image.save(output_directory / "figures" / name, optimize=True)
    notice = f"<!-- Made from {source.name} by scripts/vignettes.py. Edit the source. -->"
    page = output_directory / f"{source.stem}.md"
    page.write_text(f"{notice}\n\n{text}\n", encoding="utf-8")
    return page


def execute_cell(code: str, name: str, namespace: dict[str, Any]) -> tuple[str, Any]:
    """Run `code` in `namespace`, and return its printed output and its last expression's value."""
    linecache.cache[name] = (len(code), None, code.splitlines(True), name)  # for tracebacks
    statements = ast.parse(code).body
    last_expression = (
        statements.pop().value if isinstance(statements[-1], ast.Expr) else ast.Constant(None)
    )
    compiled_expression = compile(
        ast.fix_missing_locations(ast.Expression(last_expression)), name, "eval"
    )
    with chdir(HERE), redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        # The page omits warnings, so a FitWarning that a reader would get is an error.
        warnings.simplefilter("error", FitWarning)
        exec(compile(ast.Module(statements, []), name, "exec"), namespace)
        value = eval(compiled_expression, namespace)
    return printed.getvalue().rstrip(), value


def format_code_cell(code: str, tags: list[str], printed: str, value: Any) -> list[str]:
    """Return the Markdown blocks for a cell's code and output, as its `tags` specify."""
    if "check" in tags:
        return []
    if "prose" in tags:
        return [wrap_paragraph(paragraph) for paragraph in printed.split("\n\n")]
    blocks = [f"```python\n{code}\n```"]
    if "folded" in tags:
        blocks = ["<details><summary>Code</summary>", *blocks, "</details>"]
    if printed:
        blocks.append(f"```text\n{printed}\n```")
    if isinstance(value, pd.DataFrame):
        blocks.append(format_frame(value))
    return blocks


def wrap_paragraph(paragraph: str) -> str:
    """Wrap `paragraph` at 100 columns, repeating any blockquote marker."""
    indent = "> " if paragraph.startswith("> ") else ""
    return textwrap.fill(paragraph, 100, subsequent_indent=indent, break_on_hyphens=False)


def format_frame(frame: pd.DataFrame) -> str:
    """Return `frame` as a Markdown table, including its index if that is named."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    rows = [[format_value(value) for value in row] for row in frame.itertuples(index=False)]
    return markdown.format_table([str(name) for name in frame.columns], rows)


def format_value(value: Any) -> str:
    """Return a table cell's text, with floats rounded and timestamps as dates."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:%Y-%m-%d}" if isinstance(value, pd.Timestamp) else str(value)


def main() -> None:
    sources = {source.stem: source for source in [*SCRIPTS, R_MARKDOWN]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(sources)}; by default, all")
    names = parser.parse_args().names or list(sources)
    if unknown := set(names) - set(sources):
        parser.error(f"no vignette is called {min(unknown)!r}; choose from {', '.join(sources)}")
    for source in map(sources.get, names):
        if source != R_MARKDOWN:
            print(render_script(source, HERE))
            continue
        with tempfile.TemporaryDirectory() as library:
            install = ["R", "CMD", "INSTALL", "--no-docs", "-l", library, str(HERE.parent / "r")]
            subprocess.run(install, check=True)
            print(render_r(HERE, Path(library)))


if __name__ == "__main__":
    main()
