"""Plot specifications, which are layers built from tables. matplotlib or R draws them."""
