"""A mean for each visit, without smoothing. docs/visits.md has the mathematics."""
