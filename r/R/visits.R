# The tables of a trial report.

#' Estimates by Visit, and Tests of Two Curves
#'
#' `fd_visits()` reports the estimate at each scheduled visit. `fd_tests()` tests whether two curves
#' are equal, whether they are parallel, and whether they differ on average.
#'
#' @inheritParams predict.fdmean_curve
#' @param x A [curve][predict.fdmean_curve], or the result of [fd_compare_all()].
#' @param t The times to report instead of the scheduled visits. They are required if the subjects
#'   do not share a schedule.
#' @param comparison The result of [fd_compare()] or [fd_compare_all()].
#'
#' @return
#' `fd_visits()` returns one row for each visit, with `t`, the number of `subjects` observed,
#' `estimate`, `se`, `df`, `lower` and `upper`. For a comparison, `subjects` counts both groups, and
#' there are two more columns. `p_value` tests for no difference at that time, and `p_adjusted` is
#' adjusted for testing at all times.
#'
#' `fd_tests()` returns a `p_value` for each `test`: `"equal"`, `"parallel"` and `"average"`. The
#' last row also has the `estimate`, `se`, `df`, `lower` and `upper` of the mean over the scheduled
#' visits or, without a schedule, over time. The average ratio is the ratio of the two groups'
#' averages, and the average odds ratio is the Mantel-Haenszel one. The tests exclude the
#' constant baseline of a change score. They are not adjusted for each other, so choose one before
#' seeing the data.
#'
#' @examples
#' comparison <- fd_compare(covid_curves(), "us-states", "europe")
#' head(fd_visits(comparison))
#' fd_tests(comparison)
#' @export
fd_visits <- function(x, t = NULL, level = 0.95, transform = NULL) {
  call_method(x, "visits", t = prepare_times(t, x), level = level, transform = transform)
}

#' @rdname fd_visits
#' @export
fd_tests <- function(comparison, level = 0.95) {
  check_result_class(comparison, c("comparison", "comparisons"))
  call_method(comparison, "tests", level = level)
}
