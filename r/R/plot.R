# The plot() and autoplot() methods. Both render the same plot specification: see plot_spec.R.

#' Plot Curves and Tables
#'
#' @description
#' The plot of a fit shows its curve and band, the target's rows, the target-only curve and the
#' means of the sources. The plot of a comparison adds its simultaneous band and shades its windows.
#' `lines()` adds a curve and its band to an existing base plot.
#'
#' With \pkg{ggplot2}, `autoplot()` accepts the same objects and named arguments. It maps colour and
#' fill to the groups, so scales, `xlim()` and `facet_wrap(~group)` can be added. `fd_plot_data()`
#' returns the plotted tables, for building a custom plot.
#'
#' @inheritParams predict.fdmean_curve
#' @param x,object A curve, or the result of [fd_trajectories()], [fd_borrowing()] or [fd_plan()].
#' @param curves For a comparison, whether to draw the curves of the two groups instead of their
#'   difference.
#' @param layers What to draw in addition to the curve and its band: any of `"rows"`, `"sources"`,
#'   `"target_only"`, `"observed"`, `"counts"`, `"simultaneous"`, `"windows"` and `"marks"`, or
#'   `character()` for none. The default is all of them, but only the last three for the journal
#'   style and for two curves.
#' @param style `"colour"`, or `"journal"` for greys and dashes without a title.
#' @param residuals `"time"` or `"fitted"`, to plot the residuals of a fit against that variable,
#'   with their binned means and 95% intervals.
#' @param measure The column of a plan to draw: `"error"`, `"width"` or `"detectable"`.
#' @param ... `plot()` and `lines()` accept `band = FALSE`, and `col`, `lwd` and `lty` for the main
#'   curves, with one value for each group. `plot()` also accepts `main`, `sub`, `xlab`, `ylab`,
#'   `xlim`, `ylim`, `log`, `add`, `legend = FALSE`, and graphical parameters for the axes and
#'   titles, such as `las`.
#'
#' @return `plot()` returns `x` invisibly, and `autoplot()` returns a ggplot. `fd_plot_data()`
#'   returns a named list of the tables that both draw for a curve.
#'
#' @examples
#' fit <- fdmean(covid_curves(), target = "us-states")
#' plot(fit, transform = expm1, ylab = "Deaths per 100,000")
#' abline(v = as.Date("2020-05-25"), lty = 3)
#' plot(fit, style = "journal", layers = "counts")
#' lines(fd_target_only(fit), lty = 2, band = FALSE)
#' names(fd_plot_data(fit))
#' if (requireNamespace("ggplot2", quietly = TRUE)) ggplot2::autoplot(fd_borrowing(fit))
#' @export
plot.fdmean_curve <- function(x, level = 0.95, simultaneous = FALSE, transform = NULL,
                              curves = FALSE, layers = NULL, style = "colour", residuals = NULL,
                              ...) {
  spec <- build_curve_spec(x, level, simultaneous, transform, curves, layers, style, residuals)
  draw_base_plot(spec, x, ...)
}

#' @rdname plot.fdmean_curve
#' @exportS3Method ggplot2::autoplot
autoplot.fdmean_curve <- function(object, level = 0.95, simultaneous = FALSE, transform = NULL,
                                  curves = FALSE, layers = NULL, style = "colour",
                                  residuals = NULL, ...) {
  spec <- build_curve_spec(object, level, simultaneous, transform, curves, layers, style, residuals)
  build_ggplot(spec, ...)
}

#' @rdname plot.fdmean_curve
#' @export
lines.fdmean_curve <- function(x, ...) plot(x, ..., add = TRUE)

#' @rdname plot.fdmean_curve
#' @export
fd_plot_data <- function(x, level = 0.95, simultaneous = FALSE, transform = NULL) {
  call_method(x, "plot_data",
    level = level, simultaneous = check_flag(simultaneous), transform = transform
  )
}

build_curve_spec <- function(curve, level, simultaneous, transform, curves, layers, style,
                             residuals) {
  check_flag(curves)
  required_kind <- if (curves) "comparison" else if (length(residuals)) "fit" else "curve"
  check_result_class(curve, required_kind)
  call_method(curve, "plot_spec",
    curves = curves, against = residuals, layers = layers, style = style,
    level = level, simultaneous = check_flag(simultaneous), transform = transform
  )
}

#' @rdname plot.fdmean_curve
#' @export
plot.fdmean_trajectories <- function(x, style = "colour", ...) {
  spec <- build_table_spec(x, style)
  draw_base_plot(spec, x, ...)
}

#' @rdname plot.fdmean_curve
#' @exportS3Method ggplot2::autoplot
autoplot.fdmean_trajectories <- function(object, style = "colour", ...) {
  spec <- build_table_spec(object, style)
  build_ggplot(spec, ...)
}

#' @rdname plot.fdmean_curve
#' @export
print.fdmean_trajectories <- plot.fdmean_trajectories

#' @rdname plot.fdmean_curve
#' @export
plot.fdmean_borrowing <- plot.fdmean_trajectories

#' @rdname plot.fdmean_curve
#' @exportS3Method ggplot2::autoplot
autoplot.fdmean_borrowing <- autoplot.fdmean_trajectories

#' @rdname plot.fdmean_curve
#' @export
plot.fdmean_power <- plot.fdmean_trajectories

#' @rdname plot.fdmean_curve
#' @exportS3Method ggplot2::autoplot
autoplot.fdmean_power <- autoplot.fdmean_trajectories

#' @rdname plot.fdmean_curve
#' @export
plot.fdmean_plan <- function(x, measure = "error", style = "colour", ...) {
  spec <- build_table_spec(x, style, measure = measure)
  draw_base_plot(spec, x, ...)
}

#' @rdname plot.fdmean_curve
#' @exportS3Method ggplot2::autoplot
autoplot.fdmean_plan <- function(object, measure = "error", style = "colour", ...) {
  spec <- build_table_spec(object, style, measure = measure)
  build_ggplot(spec, ...)
}

# `result` is a data frame or a list of data frames. Its class selects the kind of plot.
build_table_spec <- function(result, style, ...) {
  result_class <- grep("^fdmean_", class(result), value = TRUE)[1]
  kind <- sub("^fdmean_", "", result_class)
  tables <- if (is.data.frame(result)) list(table = result) else unclass(result)
  tables <- lapply(tables, function(table) select_columns(table, names(table)))
  arguments <- list(kind = kind, tables = tables, style = style, y = attr(result, "y"), ...)
  call_python("plot_spec", arguments)
}
