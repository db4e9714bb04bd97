"""The interface between Python and R. R and rpy2 are needed only when a function is called.

`attach` and `to_r` are for an R that is embedded in Python by rpy2. The R package, which embeds
Python in R by reticulate, calls `fdmean.r.entry.call`.
"""

from fdmean.r.embedded import attach, to_r

__all__ = ["attach", "to_r"]
