"""The printable summary of a result, as text and as HTML."""

import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape

import pandas as pd

_LINE_WIDTH = 88


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """A description of a result, which prints as text and displays as HTML in a notebook.

    Attributes
    ----------
    title : str
        The estimated quantity.
    notes : dict of str to str
        A paragraph under each heading, such as "Estimate" or "Data".
    tables : dict of str to DataFrame
        A table of formatted values under each caption.

    Examples
    --------
    >>> import fdmean
    >>> fdmean.fit(fdmean.simulate(n_s=0), "target").summary().notes["Data"]
    'The target has 50 subjects and 500 rows.'
    """

    title: str
    notes: dict[str, str]
    tables: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        indent = max(map(len, self.notes)) + 2
        wrapper = textwrap.TextWrapper(
            _LINE_WIDTH,
            subsequent_indent=" " * indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
        notes = [wrapper.fill(f"{heading:{indent}}{text}") for heading, text in self.notes.items()]
        tables = [f"{caption}\n{table.to_string()}" for caption, table in self.tables.items()]
        return "\n\n".join([self.title, "\n".join(notes), *tables])

    def _repr_html_(self) -> str:
        cell_style = 'style="text-align:left;vertical-align:top"'
        note_rows = "".join(
            f"<tr><th {cell_style}>{escape(heading)}</th><td {cell_style}>{escape(text)}</td></tr>"
            for heading, text in self.notes.items()
        )
        tables = "".join(
            f"<p><strong>{escape(caption)}</strong></p>{table.to_html(border=0)}"
            for caption, table in self.tables.items()
        )
        # The two CSS classes stop a notebook from rendering a label such as $x_1$ as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><h4>{escape(self.title)}</h4>'
            f'<table style="max-width:60em">{note_rows}</table>{tables}</div>'
        )


class SummaryMixin(ABC):
    """Makes a result print as its summary."""

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @abstractmethod
    def summary(self) -> Summary:
        """Return the printable description of the result."""
