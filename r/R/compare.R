# The comparison of two groups.

#' Compare Two Groups
#'
#' `fd_compare()` estimates whether, when and by how much the mean curves of two groups differ.
#' `fd_windows()` lists the time intervals in which they differ. `fd_curves()` extracts the curve of
#' each group.
#'
#' @inheritParams fdmean
#' @param a,b The labels of the two groups. The result is `a` minus `b`, including any difference in
#'   level.
#' @param sources What to borrow shape from, as for [fdmean()]. By default, nothing is borrowed.
#' @param method `"spline"`, `"visits"`, or the result of [fd_spline()] or [fd_by_visit()]. The
#'   local method has no standard errors, so it cannot compare groups.
#' @param scale `"difference"`; `"ratio"`, for the mean of `a` divided by the mean of `b`; or
#'   `"odds"`, for the odds ratio of a binomial outcome.
#' @param paired Whether an id that occurs in both groups is one subject, as in a crossover trial or
#'   a comparison of left and right. Some subjects may be in one group only.
#' @param comparison The result of `fd_compare()` or [fd_compare_all()].
#' @param level The confidence level.
#' @param x,object The result of `fd_compare()`.
#'
#' @return
#' `fd_compare()` returns a [curve][predict.fdmean_curve] of class `fdmean_comparison`. It has the
#' table `groups`, and the `p_value` of the test that the curves are equal at every time.
#'
#' `fd_windows()` returns one row for each interval in which the simultaneous band excludes "no
#' difference". The columns are `start`, `end`, the `higher` group, and the `largest` difference or
#' ratio.
#'
#' `fd_curves()` returns a list of curves, named by group.
#'
#' @seealso [fd_compare_all()] for three or more groups.
#'
#' @examples
#' comparison <- fd_compare(covid_curves(), "us-states", "europe")
#' comparison$p_value
#' fd_windows(comparison)
#' fd_peak(fd_curves(comparison)$europe)
#' @export
fd_compare <- function(data, a, b, sources = NULL,
                       subject = "subject", group = "group", t = "t", y = "y",
                       weights = NULL, covariates = NULL, nested = FALSE,
                       method = "spline", domain = NULL, seed = 0, progress = NULL,
                       exposure = NULL, missing = NULL, scale = "difference", family = "auto",
                       formula = NULL, baseline = NULL, cluster = NULL, paired = FALSE,
                       skip_checks = NULL) {
  call_with_table(
    "compare",
    c(
      list(a = a, b = b, scale = scale, paired = check_flag(paired)),
      collect_estimation_options(environment())
    ),
    parent.frame()
  )
}

#' @rdname fd_compare
#' @export
fd_windows <- function(comparison, level = 0.95) {
  check_result_class(comparison, c("comparison", "comparisons"))
  call_method(comparison, "windows", level = level)
}

#' @rdname fd_compare
#' @export
fd_curves <- function(comparison) {
  check_result_class(comparison, c("comparison", "comparisons"))
  if (inherits(comparison, "fdmean_comparisons")) {
    curves <- do.call(c, lapply(unname(comparison$comparisons), fd_curves))
    labels <- intersect(as.character(comparison$groups$group), names(curves))
    return(curves[labels])
  }
  curves <- lapply(1:2, function(group_index) derive_curve(comparison, "side", group_index))
  stats::setNames(curves, comparison$groups$group[1:2])
}

#' @rdname fd_compare
#' @export
summary.fdmean_comparison <- function(object, ...) summarize_result(object, ...)

#' @rdname fd_compare
#' @export
print.fdmean_comparison <- function(x, ...) print_result(x)
