# The options of each estimation method.

#' Estimation Methods and Their Options
#'
#' @description
#' `fd_spline()` is the default method. It fits a smooth curve with confidence bands, and chooses
#' the amount of smoothing from the data.
#'
#' `fd_by_visit()` is `method = "visits"`. It estimates a mean for each scheduled visit, without
#' smoothing or borrowing. For a Gaussian outcome it is the mixed model for repeated measures, with
#' an unstructured covariance, REML and Satterthwaite's degrees of freedom. For other outcomes it is
#' the marginal model.
#'
#' `fd_local()` is the local polynomial estimator of Cai, Kim and Pu (2024). It estimates the curve
#' only, and supports no bands, weights or covariates. `fd_local_fits()` lists its regressions.
#'
#' @param period The length of the cycle after which the curve repeats. It is a number in the units
#'   of `t` or, for dates and durations, a `difftime` or a unit such as `"year"`.
#' @param errors The type of standard errors. `"model"` uses the covariance that the groups share,
#'   and `"sandwich"` uses the residuals of the subjects or clusters. `"auto"` chooses `"model"` for
#'   a Gaussian outcome without weights, clusters or pairs, unless the groups clearly differ in
#'   variance and that would distort a standard error.
#' @param degree The degree of the polynomials fitted to a mean, from 0 to 5.
#' @param repeats The number of random splits of the target to average over.
#' @param design `"common"` or `"independent"`. By default, it is detected from the data.
#' @param difference_degree The degree of the polynomials fitted to the difference between the
#'   target and the sources. The default is `degree`.
#' @param bandwidth,source_bandwidth,difference_bandwidth The bandwidths for the target alone, for
#'   the sources and for the difference. Each is 1 divided by a number of intervals, or a vector of
#'   such candidates.
#' @param fit A fit by the local method.
#' @param data The table from which `fit` was made. It is required because a fit does not store the
#'   rows of its sources.
#'
#' @return
#' `fd_spline()`, `fd_by_visit()` and `fd_local()` return a value for the `method` argument of
#' [fdmean()].
#'
#' `fd_local_fits()` returns one row for each coefficient of each interval's least-squares fit. The
#' columns are `repetition`, `stage`, the interval's `start`, `end` and `rows`, and the `estimate`
#' and `se` of the coefficient of each `power` of `(t - start) / (end - start)`.
#'
#' @examples
#' arctic <- fdmean(weather_curves(), "arctic", method = fd_spline(period = 365))
#' predict(arctic, c(1, 365))
#'
#' scheduled <- fd_simulate("common", m_t = 4)
#' fd_visits(fdmean(scheduled, "target", method = fd_by_visit(errors = "sandwich")))
#'
#' study <- fd_simulate()
#' fit <- fdmean(study, "target", method = fd_local(degree = 2, repeats = 3))
#' head(fd_local_fits(fit, study))
#' @export
fd_spline <- function(period = NULL) {
  structure(list(name = "spline", period = period), class = "fdmean_method")
}

#' @rdname fd_spline
#' @export
fd_by_visit <- function(errors = "auto") {
  structure(list(name = "visits", errors = errors), class = "fdmean_method")
}

#' @rdname fd_spline
#' @export
fd_local <- function(degree = 1, repeats = 20, design = NULL, difference_degree = NULL,
                     bandwidth = NULL, source_bandwidth = NULL, difference_bandwidth = NULL) {
  options <- mget(names(formals()))
  structure(c(list(name = "local"), options), class = "fdmean_method")
}

#' @rdname fd_spline
#' @export
fd_local_fits <- function(fit, data) {
  if (missing(data)) {
    raise_error(
      "`data` is missing. A fit does not store the rows of its sources, so pass its table.",
      code = "missing-argument"
    )
  }
  check_result_class(fit, "fit")
  call_method(fit, "local_fits", data = select_fit_columns(fit, data))
}
