"""Helpers for tests that run the remedy printed by an error or a warning."""

import ast
import re

import pandas as pd
from assertions import assert_data_error

import fdmean


def capture_error(code, table, call=fdmean.fit, **options):
    """Return the `DataError` of ``call(table, **options)``, which must have `code`."""
    with assert_data_error(code) as exception_info:
        call(table, **options)
    return exception_info.value


def run_remedy(message, prefix, table):
    """Execute the statements that follow `prefix` in `message`, and return the new table."""
    pattern = rf"{prefix} ((?:data|times)\b.+?)(?:\. [A-Z]|, and pass|\.$)"
    statements = re.search(pattern, str(message))[1]
    namespace = {"data": table.copy() if hasattr(table, "copy") else table, "pd": pd}
    exec(statements, namespace)
    return namespace["data"]


def parse_suggested_argument(message, name):
    """Return the list or dict that `message` first suggests for the argument `name`."""
    return ast.literal_eval(re.search(rf"pass {name}=(.+?[]}}])\.( |$)", str(message))[1])
