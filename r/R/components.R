# Functional principal components of a fit.

#' Functional Principal Components
#'
#' `fd_components()` estimates the main ways in which the target's subjects differ from each other.
#' A subject's curve is approximately the mean plus the sum of these component curves, each
#' multiplied by the subject's score, on the scale of `y`. `fd_scores()` estimates the scores.
#'
#' @inheritParams plot.fdmean_curve
#' @param fit The result of [fdmean()].
#' @param k The number of components. The default is three.
#' @param components,x,object The result of `fd_components()`.
#' @param rows A data frame of visits by existing or new subjects of the target group, with the
#'   column names of the fitted table.
#' @param t The times at which to evaluate the components.
#' @param ... For `plot()`, as in [plot.fdmean_curve()].
#'
#' @return
#' `fd_components()` returns a list that can be plotted. Its table `curves` has the columns `t`,
#' `PC1`, `PC2` and so on, and each component has a mean square of 1. `predict()` returns that table
#' at other times. The table `variances` has each `component`, its `variance`, and its `share` of
#' the variance between the subjects' curves.
#'
#' `fd_scores()` returns one row for each `subject`, with its expected scores given its visits.
#'
#' @examples
#' growth <- growth_curves()
#' components <- fd_components(fdmean(growth, "girls"), 2)
#' components$variances
#' head(fd_scores(components, growth[growth$group == "girls", ]))
#' plot(components)
#' @export
fd_components <- function(fit, k = NULL) {
  check_result_class(fit, "fit")
  fields <- call_method(fit, "components", k = k, part = "all", t = NULL)
  structure(c(fields, list(fit = fit)), class = "fdmean_components")
}

#' @rdname fd_components
#' @export
fd_scores <- function(components, rows) {
  check_result_class(components, "components")
  rows <- select_fit_columns(components$fit, rows, setdiff(column_roles, c("group", "weights")))
  query_components(components, "scores", rows = rows)
}

#' @rdname fd_components
#' @export
predict.fdmean_components <- function(object, t = NULL, ...) {
  check_dots_empty(...)
  query_components(object, "curves", t = prepare_times(t, object$fit))
}

#' @rdname fd_components
#' @export
print.fdmean_components <- function(x, ...) print_stored_text(x)

#' @rdname fd_components
#' @export
plot.fdmean_components <- function(x, style = "colour", ...) {
  spec <- query_components(x, "plot_spec", style = style)
  draw_base_plot(spec, x, ...)
}

#' @rdname fd_components
#' @exportS3Method ggplot2::autoplot
autoplot.fdmean_components <- function(object, style = "colour", ...) {
  spec <- query_components(object, "plot_spec", style = style)
  build_ggplot(spec, ...)
}

#' Variance Components
#'
#' `fd_variance_components()` reports how much each kind of variation contributes at each level of
#' the model that a spline fit estimated.
#'
#' @param fit The result of [fdmean()].
#'
#' @return
#' A data frame with one row for each level and kernel:
#' * `level` is `"population"` for the curve that the groups share and `"deviation"` for the
#'   target's difference from it, or `"curve"` without sources; then `"subject"`.
#' * `kernel` is the kind of variation, such as `"trend"`, `"level"` or `"noise"`.
#' * `sd` is the root of its variance averaged over time, on the link scale.
#'
#' @examples
#' fd_variance_components(fdmean(fd_simulate(), "target"))
#' @export
fd_variance_components <- function(fit) {
  check_result_class(fit, "fit")
  call_method(fit, "variance_components")
}

query_components <- function(.components, .output, ...) {
  component_count <- nrow(.components$variances)
  call_method(.components$fit, "components", k = component_count, part = .output, ...)
}
