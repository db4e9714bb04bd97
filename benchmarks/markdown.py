"""Markdown output shared by the benchmarks."""

from collections.abc import Iterable, Sequence


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a Markdown table, padded so that its columns also align in a terminal."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded_lines = (" | ".join(map(str.ljust, cells, widths)) for cells in lines)
    return "\n".join(f"| {line} |" for line in padded_lines)
