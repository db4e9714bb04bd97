"""Messages that reach R use R's syntax. These tests assert code and values, not prose."""

import ast
import re

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_names_values
from r_tools import ROOT

import fdmean
from fdmean.messages import PHRASES, format_argument, get_phrase, set_r_language

PYTHON_SYNTAX = re.compile(
    r"\b(pd|np|fdmean|DataFrame|fit)\.\w|\b(True|False|NaN|Timedelta)\b|\w=|^="
)
# These mark messages that cannot occur in R, which passes only data frames, never arrays or Dask.
PYTHON_ONLY_MARKERS = ("pd.DataFrame(...)", "Dask", "fdmean.fit")
# The fields of a hint's template that name an option instead of a phrase.
OPTION_FIELDS = {"missing", "covariates"}
SYNTAX_TREES = {
    path: ast.parse(path.read_text(encoding="utf-8"))
    for path in (ROOT / "fdmean").rglob("*.py")
    if path != ROOT / "fdmean" / "messages.py"
}


def find_string_literals(*trees):
    """Return the string literals in `trees`, except docstrings."""
    nodes = [node for tree in trees for node in ast.walk(tree)]
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node for node in set(nodes) - docstrings if isinstance(node, ast.Constant)]
    return [node.value for node in constants if isinstance(node.value, str)]


def find_calls(function_name):
    nodes = (node for tree in SYNTAX_TREES.values() for node in ast.walk(tree))
    calls = (node for node in nodes if isinstance(node, ast.Call))
    return [call for call in calls if getattr(call.func, "id", None) == function_name]


def find_template_fields(*trees):
    return set(re.findall(r"\{([a-z_]+)\}", " ".join(find_string_literals(*trees))))


def is_sentence_for_r(text):
    is_sentence = text.count(" ") > 2 and "<" not in text  # Excludes HTML and reprs.
    return is_sentence and not any(marker in text for marker in PYTHON_ONLY_MARKERS)


def capture_r_error_message(function, *arguments, **options):
    with set_r_language(), pytest.raises(fdmean.DataError) as exception_info:
        function(*arguments, **options)
    return str(exception_info.value)


def test_no_message_for_r_contains_python_syntax():
    """A message that fails here needs a phrase or a formatted option from fdmean/messages.py."""
    trees = [tree for path, tree in SYNTAX_TREES.items() if path.parent.name != "r"]
    messages = [text for text in find_string_literals(*trees) if is_sentence_for_r(text)]
    messages += [r_phrase for _, r_phrase in PHRASES.values()]
    assert len(messages) > 100
    assert [text for text in messages if PYTHON_SYNTAX.search(text)] == []


def test_phrases_in_use_equal_the_defined_phrases():
    key_arguments = [call.args[0] for call in find_calls("get_phrase")]
    literal_keys = {node.value for node in key_arguments if isinstance(node, ast.Constant)}
    template_keys = find_template_fields(*find_calls("ValidationRule")) - OPTION_FIELDS
    assert literal_keys | template_keys <= set(PHRASES)

    computed_keys = {"timestamps", "durations"}
    all_template_keys = find_template_fields(*SYNTAX_TREES.values())
    used_keys = {*find_string_literals(*key_arguments), *all_template_keys, *computed_keys}
    assert set(PHRASES) - used_keys == set()


@pytest.mark.parametrize(
    "label", ["nested=True", "it's np.exp", 'a "b" y=', "both ' and \" to NaN", "{nan} {0} \\"]
)
def test_user_labels_are_unchanged_in_messages_for_r(label):
    table = fdmean.simulate(n_s=0).head(40)
    table = table.assign(site=np.where(table["subject"] % 2, label, "other"))
    fit = fdmean.fit(table, covariates="site")
    message = capture_r_error_message(fit.predict_subjects, table.assign(site="third"))
    assert_names_values(message, repr(label))

    table = table.assign(subject=label, y=np.inf).rename(columns={"y": label})
    message = capture_r_error_message(fdmean.fit, table, y=label)
    assert_names_values(message, repr(label), f"subject {label}")
    assert re.search(r"\bNA\b", message)


def test_messages_use_python_syntax_again_after_a_call_from_r():
    table = fdmean.simulate(n_s=0)
    assert_names_values(capture_r_error_message(fdmean.fit, table, seed=True), "TRUE")
    with assert_data_error("invalid-argument", "True"):
        fdmean.fit(table, seed=True)


@pytest.mark.parametrize(("dtype", "r_class"), [("M8[D]", "POSIXct"), ("m8[D]", "difftime")])
def test_error_for_a_time_of_the_wrong_type_names_the_r_class(dtype, r_class):
    table = fdmean.simulate(n_s=0)
    times = (100 * table["t"]).to_numpy(int).astype(dtype)
    fit = fdmean.fit(table.assign(t=times))
    assert_names_values(capture_r_error_message(fit.predict, 3), r_class)


def test_arguments_and_phrases_are_formatted_as_r_code():
    with set_r_language():
        assert format_argument("missing", [999, -99.9]) == "missing = c(999, -99.9)"
        codes_by_role = format_argument("missing", {"y": [9], "t": []})
        assert codes_by_role == "missing = list('y' = c(9), 't' = numeric())"
        assert get_phrase("cycle", period="'day'") == "method = fd_spline(period = 'day')"


def test_error_for_a_wide_table_gives_a_pivot_longer_call():
    wide_table = pd.DataFrame({"subject": [1, 2], "it's": "a", "week0": 1.0, "week4": 2.0})
    call = """tidyr::pivot_longer(data, !c('subject', "it's"), names_to = 't', values_to = 'y')"""
    assert_names_values(capture_r_error_message(fdmean.fit, wide_table), call)
