"""Data generators that several test modules share."""
