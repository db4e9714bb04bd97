"""Decide which of an outcome's two labels is most likely the event."""

import re
from collections.abc import Sequence

EVENT_PATTERN = re.compile(
    r"y|yes|true|pos|positive|present|abnormal|success|good|event|dead|died|case|\+"
)
NON_EVENT_PATTERN = re.compile(
    r"n|false|neg|negative|absent|normal|none|never|poor|alive|-|no|(?:no|not)\W.*|non.+"
)


def order_binary_labels(labels: Sequence[str], categories: Sequence[str]) -> tuple[str, str]:
    """Return the non-event and the event.

    Words such as "yes" and "no" decide. Otherwise the event is the later of the `categories`, or
    the later in alphabetical order, as in R's ``glm``.
    """

    def rank_label(label: str) -> tuple[int, int, str]:
        word = label.casefold()
        is_event = bool(EVENT_PATTERN.fullmatch(word))
        is_non_event = bool(NON_EVENT_PATTERN.fullmatch(word))
        category_index = categories.index(label) if label in categories else 0
        return is_event - is_non_event, category_index, word

    non_event, event = sorted(labels, key=rank_label)
    return non_event, event
