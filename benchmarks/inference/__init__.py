"""Error rates, coverage and power of everything that follows a fit."""
