# Peaks, crossings, changes, areas and derivatives of a curve.

#' Peaks, Crossings, Changes, Areas and Slopes
#'
#' These functions summarise any curve, and give the uncertainty of each summary. `fd_peak()` finds
#' the highest or lowest point. `fd_crossing()` finds the times at which the curve has a given
#' value. `fd_change()` estimates the change between two times, and `fd_area()` the area under the
#' curve. `fd_derivative()` estimates the rate of change.
#'
#' @param x A [curve][predict.fdmean_curve].
#' @param between The two times between which to search. The default is the target's range.
#' @param level The confidence level.
#' @param lowest Whether to find the lowest point instead of the highest.
#' @param transform A function, as in [confint.fdmean_curve()]. With `exp`, the result is a fold
#'   change, or the peak or area of the transformed curve.
#' @param value The height to cross, in the units of the curve.
#' @param a,b The first and last time. The defaults are the ends of the target's range. On a cycle,
#'   the interval always runs forwards from `a` to `b`.
#' @param per For dates and durations, the unit of time: `"day"` (the default), `"week"`, `"year"`
#'   and so on.
#'
#' @return
#' `fd_peak()` returns one row with the `time` and the `height`, each with a `_lower` and an
#' `_upper` limit. `at_edge` is true if the point is an end of the range. On a cycle, a lower limit
#' of time that exceeds the upper limit means that the interval wraps around.
#'
#' `fd_crossing()` returns one row for each crossing, with the times `estimate`, `lower` and
#' `upper`, and the `direction`. `open_ended` is true if the range truncates the interval.
#'
#' `fd_change()` and `fd_area()` return one row with `start`, `end`, `estimate`, `se`, `lower` and
#' `upper`. There is also a `p_value`, except for the area under a mean that cannot be negative. An
#' area over dates or durations has its unit in the column `per`.
#'
#' `fd_derivative()` returns a curve.
#'
#' @examples
#' fit <- fdmean(covid_curves(), target = "us-states")
#' fd_peak(fit)
#' fd_crossing(fit, 0.5)
#' fd_change(fit, "2020-03-14", "2020-04-18")
#' fd_area(fit, per = "week")
#' fd_peak(fd_derivative(fit, per = "week"))
#' @export
fd_peak <- function(x, between = NULL, level = 0.95, lowest = FALSE, transform = NULL) {
  call_method(x, "peak",
    between = between, level = level, lowest = check_flag(lowest), transform = transform
  )
}

#' @rdname fd_peak
#' @export
fd_crossing <- function(x, value, between = NULL, level = 0.95) {
  call_method(x, "crossing", value = value, between = between, level = level)
}

#' @rdname fd_peak
#' @export
fd_change <- function(x, a = NULL, b = NULL, level = 0.95, transform = NULL) {
  call_method(x, "change", a = a, b = b, level = level, transform = transform)
}

#' @rdname fd_peak
#' @export
fd_area <- function(x, a = NULL, b = NULL, per = NULL, level = 0.95, transform = NULL) {
  call_method(x, "area", a = a, b = b, per = per, level = level, transform = transform)
}

#' @rdname fd_peak
#' @export
fd_derivative <- function(x, per = NULL) derive_curve(x, "derivative", per)
