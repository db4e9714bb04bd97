"""Summaries, labels, time domains and progress bars, built from plain data for the results."""
