# The comparison of three or more groups in one model.

#' Compare Three or More Groups
#'
#' Fits the groups in one model, and compares each group with a reference group, or every pair of
#' groups. The probability of any false positive is controlled at the level of a single test.
#'
#' @inheritParams fd_compare
#' @inheritParams predict.fdmean_curve
#' @inheritParams plot.fdmean_curve
#' @param reference The group with which each other group is compared. By default, every pair is
#'   compared.
#' @param groups The groups to compare, in order, up to 12. The default is every group that is not a
#'   source.
#' @param t For `fd_compare_all()`, the column of times. For `confint()`, the times to report.
#' @param parm Another name for the `t` of `confint()`.
#' @param x,object The result of `fd_compare_all()`.
#' @param which The names of the comparisons to draw or, with `curves = TRUE`, of the groups. By
#'   default, all are drawn.
#' @param curves Whether to draw the curves of the groups instead of the comparisons.
#' @param ... For `plot()`, as in [plot.fdmean_curve()]. For `as.data.frame()`, arguments of
#'   `confint()`.
#'
#' @return
#' A list of class `fdmean_comparisons`, with the `p_value` of the test that all groups have equal
#' curves, the table `groups`, and the list `comparisons`. Each comparison is like a result of
#' [fd_compare()]. It is named after its first group or, without a reference, as `"a - b"`. Its
#' tests, adjusted p-values, windows and simultaneous band are adjusted for all the comparisons.
#' Pointwise intervals are not.
#'
#' [fd_visits()], [fd_tests()], [fd_windows()] and `confint()` return one table for all the
#' comparisons, with the groups in the columns `a` and `b`. `as.data.frame()`, `tidy()`, `coef()`,
#' `vcov()`, [fd_curves()], [fd_effects()] and [fd_save()] also accept the result.
#'
#' @examples
#' diets <- fd_compare_all(weight ~ Time | Chick, ChickWeight, group = Diet, reference = "1")
#' diets
#' fd_windows(diets$comparisons[["3"]])
#' plot(diets)
#' @aliases coef.fdmean_comparisons fitted.fdmean_comparisons residuals.fdmean_comparisons
#' @aliases tidy.fdmean_comparisons vcov.fdmean_comparisons
#' @export
fd_compare_all <- function(data, reference = NULL, groups = NULL, sources = NULL,
                           subject = "subject", group = "group", t = "t", y = "y",
                           weights = NULL, covariates = NULL, nested = FALSE,
                           method = "spline", domain = NULL, seed = 0, progress = NULL,
                           exposure = NULL, missing = NULL, scale = "difference", family = "auto",
                           baseline = NULL, cluster = NULL, paired = FALSE, formula = NULL,
                           skip_checks = NULL) {
  call_with_table(
    "compare_all",
    c(
      list(reference = reference, groups = groups, scale = scale, paired = check_flag(paired)),
      collect_estimation_options(environment())
    ),
    parent.frame()
  )
}

#' @rdname fd_compare_all
#' @export
summary.fdmean_comparisons <- function(object, ...) summarize_result(object, ...)

#' @rdname fd_compare_all
#' @export
print.fdmean_comparisons <- function(x, ...) {
  tryCatch(print(summary(x)), fdmean_setup_error = function(error) {
    writeLines(paste("Test of equal curves in all groups: p =", signif(x$p_value, 2)))
    print(x$tests, digits = 3, row.names = FALSE)
  })
  invisible(x)
}

#' @rdname fd_compare_all
#' @export
confint.fdmean_comparisons <- function(object, parm = NULL, level = 0.95, t = parm,
                                       simultaneous = FALSE, transform = NULL, ...) {
  confint.fdmean_curve(object, NULL, level, t, simultaneous, transform, ...)
}

#' @rdname fd_compare_all
#' @export
as.data.frame.fdmean_comparisons <- function(x, row.names = NULL, optional = FALSE, ...,
                                             stringsAsFactors = FALSE) {
  confint.fdmean_comparisons(x, ...)
}

#' @rdname fd_compare_all
#' @export
plot.fdmean_comparisons <- function(x, which = NULL, curves = FALSE, level = 0.95,
                                    simultaneous = FALSE, transform = NULL, style = "colour", ...) {
  spec <- build_comparisons_spec(x, which, curves, level, simultaneous, transform, style)
  draw_base_plot(spec, x, ...)
}

#' @rdname fd_compare_all
#' @exportS3Method ggplot2::autoplot
autoplot.fdmean_comparisons <- function(object, which = NULL, curves = FALSE, level = 0.95,
                                        simultaneous = FALSE, transform = NULL, style = "colour",
                                        ...) {
  spec <- build_comparisons_spec(object, which, curves, level, simultaneous, transform, style)
  build_ggplot(spec, ...)
}

build_comparisons_spec <- function(comparisons, which, curves, level, simultaneous, transform,
                                   style) {
  call_method(comparisons, "comparisons_plot_spec",
    which = which, curves = check_flag(curves), level = level,
    simultaneous = check_flag(simultaneous), transform = transform, style = style
  )
}
