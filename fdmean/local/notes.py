"""Summary notes on the degrees, bandwidths and transfer that ``method="local"`` selected."""

from collections.abc import Callable

import numpy as np

from fdmean.core.arrays import Floats, Ints
from fdmean.formatting import format_count, format_list
from fdmean.local.report import LocalReport
from fdmean.messages import get_phrase

MAX_LISTED_INTERVALS = 6

TimeFormatter = Callable[[Floats], list[str]]  # Formats scaled times in the table's units.


def build_local_notes(report: LocalReport, format_times: TimeFormatter) -> dict[str, str]:
    """Return the "Method", "Borrowing", "Bandwidths" and "No fit" notes for `report`."""
    notes = {
        "Method": _describe_algorithm(report),
        "Borrowing": _describe_transfer(report),
        "Bandwidths": _describe_bandwidths(report),
    }
    if report.zero_intervals:
        notes["No fit"] = _describe_unfitted_intervals(report, format_times)
    return notes


def _describe_algorithm(report: LocalReport) -> str:
    """Name the paper's algorithm, the polynomial degrees and the number of repeats."""
    algorithm_number = 3 if report.design == "common" else 4
    min_degree = report.degree.min()
    max_degree = report.degree.max()
    degree_text = f"{min_degree}" if min_degree == max_degree else f"{min_degree} to {max_degree}"
    repeat_text = format_count(len(report.transfer), "repeat")
    return (
        f"Local polynomials of degree {degree_text}, by Algorithm {algorithm_number} of "
        f"Cai, Kim and Pu (2024) for the {report.design} design, averaged over {repeat_text}. "
        f"It has no band; {get_phrase('spline')} does."
    )


def _describe_transfer(report: LocalReport) -> str:
    """State in how many repeats the transfer estimator was selected."""
    if report.source_design is None:
        return "None: there are no sources."
    repeat_text = format_count(len(report.transfer), "repeat")
    text = f"Transfer won in {report.transfer.sum()} of {repeat_text}."
    return text if report.transfer.any() else f"{text} Nothing was borrowed."


def _describe_bandwidths(report: LocalReport) -> str:
    """State the selected bandwidths, separately for the repeats with and without transfer."""
    transfer_mask = report.transfer
    sentences = []
    if transfer_mask.any():
        source_bandwidth = _format_bandwidth(report.source_intervals[transfer_mask])
        target_bandwidth = _format_bandwidth(report.target_intervals[transfer_mask])
        sentences.append(
            f"With transfer, {source_bandwidth} of the sources' range, "
            f"and {target_bandwidth} of the target's for the difference."
        )
    if not transfer_mask.all():
        target_only_bandwidth = _format_bandwidth(report.target_intervals[~transfer_mask])
        sentences.append(f"With the target alone, {target_only_bandwidth} of its range.")
    return " ".join(sentences)


def _format_bandwidth(interval_counts: Ints) -> str:
    """Format the modal bandwidth, 1 / interval count, and its range if it varies over repeats."""
    distinct_counts, frequencies = np.unique(interval_counts, return_counts=True)
    bandwidths = [f"1/{count}" if count > 1 else "all" for count in distinct_counts]
    modal_bandwidth = bandwidths[frequencies.argmax()]
    if len(bandwidths) == 1:
        return modal_bandwidth
    return f"mostly {modal_bandwidth} ({bandwidths[-1]} to {bandwidths[0]})"


def _describe_unfitted_intervals(report: LocalReport, format_times: TimeFormatter) -> str:
    """List the time intervals in which a local regression was replaced by zero."""
    interval_texts = []
    for endpoints in report.zero_stretches[:MAX_LISTED_INTERVALS]:
        distinct_endpoints = dict.fromkeys(format_times(endpoints))
        interval_texts.append(" to ".join(distinct_endpoints))
    interval_list = format_list(
        interval_texts, total_count=len(report.zero_stretches), as_prose=True
    )
    return (
        f"Over all repeats, {format_count(report.zero_intervals, 'interval')} had too few rows or "
        f"an unstable fit, and stayed at zero on the centred scale: {interval_list}. At worst this "
        f"touches {report.zero_share.max():.0%} of the repeats."
    )
