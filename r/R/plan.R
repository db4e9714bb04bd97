# Planning of future studies.

#' Plan a Study
#'
#' Uses a result as the pilot for future studies. Given a fit, it predicts the precision of studies
#' of the target group. Given a comparison, it computes the power of a two-arm study that has the
#' same visits, variance, dropout, adjustments and cluster sizes.
#'
#' @param fit The result of [fdmean()] or [fd_compare()].
#' @param subjects The numbers of subjects to try. For a comparison, these are per group, and the
#'   default is the smallest number that reaches `power`.
#' @param visits For a fit, the numbers of visits per subject. Each is combined with each value of
#'   `subjects`.
#' @param design For a fit, `"common"` for one evenly spaced schedule, or `"independent"` for random
#'   times. By default, both are tried.
#' @param difference For a comparison, the true difference at every time, or a vector of such
#'   differences. On a ratio scale, pass the ratio.
#' @param at For a comparison, the time at which the difference is tested. By default, the test is
#'   the `"average"` test of [fd_tests()].
#' @param power The required power, if `subjects` is not given.
#' @param level One minus the significance level of the two-sided test.
#'
#' @return
#' A data frame that can be plotted. For a fit, it has one row for each study, with and without
#' `sources`:
#' * `error` is the expected mean squared error.
#' * `width` is the mean width of the 95% band.
#' * `detectable` is the change from the first to the last time that is detected with 80% power at
#'   the 5% level.
#' * `floor` is the error with very many visits.
#' * `enough_visits` is true if the error and the width are both within 25% of their values with
#'   very many visits.
#'
#' For a comparison, the columns are `subjects`, `difference`, the expected `se` and the `power`.
#'
#' @examples
#' fit <- fdmean(pbc_curves(), "men")
#' plan <- fd_plan(fit, subjects = c(20, 80), visits = c(4, 16), design = "independent")
#' plan
#' plot(plan, measure = "width")
#'
#' comparison <- fd_compare(covid_curves(), "us-states", "europe")
#' fd_plan(comparison, difference = 0.4)
#' @export
fd_plan <- function(fit, subjects = NULL, visits = NULL, design = NULL,
                    difference = NULL, at = NULL, power = 0.8, level = 0.95) {
  check_result_class(fit, c("fit", "comparison"))
  if (inherits(fit, "fdmean_comparison")) {
    if (length(c(visits, design))) {
      raise_error(
        "`visits` and `design` do not apply to a comparison, whose own visits are used. Pass the ",
        "`difference` to detect.",
        code = "unused-argument"
      )
    }
    plan <- call_method(fit, "plan",
      subjects = subjects, difference = difference, at = at, power = power, level = level
    )
    plan_class <- "fdmean_power"
  } else {
    if (length(c(difference, at))) {
      raise_error(
        "`difference` and `at` do not apply to a fit. To compute power, pass a comparison from ",
        "fd_compare().",
        code = "unused-argument"
      )
    }
    plan <- call_method(fit, "plan", subjects = subjects, visits = visits, design = design)
    plan_class <- "fdmean_plan"
  }
  outcome_name <- call_method(fit, "name")$name
  structure(plan, y = outcome_name, class = c(plan_class, "data.frame"))
}
