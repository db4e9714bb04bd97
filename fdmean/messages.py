"""The parts of messages that differ between Python and R: phrases, arguments and literals.

A message is composed directly in the user's language and is never translated afterwards, so the
user's own text, which enters as a field, is not altered.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from string import Formatter
from typing import Any

MAX_QUOTED_LENGTH = 80

# For each key, the template for Python and the template for R.
PHRASES = {
    "nan": ("NaN", "NA"),
    "library": ("pandas", "R"),
    "timestamps": ("timestamps", "Date or POSIXct values"),
    "durations": ("durations", "difftime values"),
    "duration": ("a Timedelta", "a difftime"),
    "function": ("a function of arrays", "a function"),
    "exp": ("np.exp", "exp"),
    "sin": ("np.sin", "sin"),
    # The package's own calls
    "spline": ('method="spline"', 'method = "spline"'),
    "local": ('method="local"', 'method = "local"'),
    "visits": ('method="visits"', 'method = "visits"'),
    "methods": (
        "fdmean.Spline(...), fdmean.Visits(...) or fdmean.Local(...)",
        "fd_spline(), fd_by_visit() or fd_local()",
    ),
    "by_visit": (
        'method=fdmean.Visits(errors="{errors}")',
        'method = fd_by_visit(errors = "{errors}")',
    ),
    "cycle": ("method=fdmean.Spline(period={period})", "method = fd_spline(period = {period})"),
    "domain": ("domain=(first, last)", "domain = c(first, last)"),
    "band": ("band()", "confint()"),
    "save": ("fit.save()", "fd_save()"),
    "reference": ("fdmean.reference()", "fd_reference()"),
    "named": ('sources={{"name": fit}}', "sources = list(name = fit)"),
    "call": ("{name}()", "fd_{name}()"),
    "rowless": (
        "a fit that was loaded or made from a Dask table has none",
        "a fit from fd_load() has none, or an older fdmean kept too little of them",
    ),
    # Correcting a table
    "to_dates": ("pd.to_datetime(..., format=...)", "as.Date(..., format = ...)"),
    "to_iso_weeks": (
        "(pd.to_numeric(data[{column}]){scaling}).map('{{:.2f}}'.format).str.replace('.', '-W')",
        'sub("[.]", "-W", sprintf("%.2f", as.numeric(as.character(data[[{column}]])){scaling}))',
    ),
    "to_categories": ("data[{column}].astype('category')", "factor(data[[{column}]])"),
    "to_lower": (".str.lower()", "tolower()"),
    "fill": ("Series.ffill", "tidyr::fill()"),
    "fill_subjects": ("groupby(subject).ffill()", "dplyr::group_by(subject) and tidyr::fill()"),
    "unnest": ("DataFrame.explode", "tidyr::unnest()"),
    "recode": ("data[{column}].map({scores})", "{scores}[as.character(data[[{column}]])]"),
    "assign": ("data[{column}] = {expression}", "data[[{column}]] <- {expression}"),
    "not_in": ("~data[{column}].isin({values})", "!(data[[{column}]] %in% {values})"),
    "filter_rows": ("data = data[{condition}]", "data <- data[{condition}, ]"),
    "reset_index": ("data = data.reset_index(); ", ""),
    "join_id": (
        "data[{prefix}].astype(str) + '/' + data[{subject}].astype(str)",
        "paste(data[[{prefix}]], data[[{subject}]], sep = '/')",
    ),
    "carry_forward": (
        "times = data[{t}].drop_duplicates().to_frame('_time').assign(_key=0); "
        "later = data[data[{y}].isin({events})].assign(_key=0).merge(times, on='_key'); "
        "later = later[later['_time'] > later[{t}]].copy(); later[{t}] = later['_time']; "
        "data = data.merge(later[list(data.columns)], on=list(data.columns), how='outer')",
        "later <- merge(data[data[[{y}]] %in% {events}, ], list(.time = unique(data[[{t}]]))); "
        "later <- later[which(later$.time > later[[{t}]]), ]; later[[{t}]] <- later$.time; "
        "data <- rbind(data, later[names(data)])",
    ),
    "column": ("data[{column}]", "data[[{column}]]"),
    "successes": (
        "(data[{y}] * data[{trials}]{divisor}).round()",
        "round(data[[{y}]] * data[[{trials}]]{divisor})",
    ),
    "lengthen": (
        "{table}.melt(id_vars={kept}, var_name={t}, value_name={y})",
        "tidyr::pivot_longer(data, !{kept}, names_to = {t}, values_to = {y})",
    ),
    # Reading a file again
    "keep_na": ("keep_default_na=False", 'na.strings = ""'),
    "as_text": ("dtype=str", 'colClasses = "character"'),
    "no_index": ("index_col=False", "row.names = NULL"),
    "no_header": ("header=None and names=", "header = FALSE and `col.names =`"),
    "skip": ("skiprows= or header=", "`skip =`"),
    "separators": (
        "For decimal commas or thousands separators, read the file again with decimal= or "
        "thousands=.",
        'For decimal commas read the file again with dec = ","; remove thousands separators with '
        "gsub().",
    ),
}

_IS_R = ContextVar("is_r", default=False)


@contextmanager
def set_r_language() -> Iterator[None]:
    """Format messages for R within the context, in the current thread only."""
    token = _IS_R.set(True)
    try:
        yield
    finally:
        _IS_R.reset(token)


def get_phrase(key: str, /, **fields: str) -> str:
    """Return the phrase under `key` in the user's language, formatted with `fields`."""
    python_template, r_template = PHRASES[key]
    template = r_template if _IS_R.get() else python_template
    return template.format(**fields)


def format_template(template: str, *fields: str) -> str:
    """Format `template`, in which {0} is one of `fields`, {nan} a phrase and {missing} an option.

    A name that is not a key of `PHRASES` is taken as the name of an option.
    """
    replacements = {}
    for _, name, _, _ in Formatter().parse(template):
        if name and not name.isdigit():
            replacements[name] = get_phrase(name) if name in PHRASES else format_option(name)
    return template.format(*fields, **replacements)


def format_option(name: str, expression: str = "") -> str:
    """Return the keyword argument `name`, alone or set to the source code in `expression`."""
    if not _IS_R.get():
        return f"{name}={expression}"
    return f"{name} = {expression}" if expression else f"`{name} =`"


def format_argument(name: str, value: Any) -> str:
    """Return the keyword argument `name` set to the literal of `value`."""
    return format_option(name, format_literal(value))


def format_choice(name: str, choice: str) -> str:
    """Return the keyword argument `name` set to the string `choice`, in double quotes."""
    return format_option(name, f'"{choice}"')


def quote_value(value: Any) -> str:
    """Return the literal of `value`, truncated to `MAX_QUOTED_LENGTH` characters."""
    literal = format_literal(value)
    if len(literal) <= MAX_QUOTED_LENGTH:
        return literal
    suffix = f"...{literal[-1]}"  # Keeps the closing quote or bracket.
    return literal[: MAX_QUOTED_LENGTH - len(suffix)] + suffix


def format_literal(value: Any) -> str:
    """Return `value` as source code in the user's language."""
    return _format_r_literal(value) if _IS_R.get() else repr(value)


def _format_r_literal(value: Any) -> str:
    """Return `value` as R source code. An unknown type becomes a string."""
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dict):
        constructor = "list" if any(isinstance(item, list) for item in value.values()) else "c"
        entries = (f"{key!r} = {_format_r_literal(item)}" for key, item in value.items())
        return f"{constructor}({', '.join(entries)})"
    if isinstance(value, list):
        items = ("NA" if item is None else _format_r_literal(item) for item in value)
        return f"c({', '.join(items)})" if value else "numeric()"
    if isinstance(value, int | float):
        return {"nan": "NA", "inf": "Inf", "-inf": "-Inf"}.get(str(value), str(value))
    return repr(str(value))
