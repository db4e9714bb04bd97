"""Compare the default fit with a textbook interval, in studies where that interval is valid."""
