# The fits of all groups, as a named list.

#' Fit Every Group
#'
#' Estimates the mean curve of every group. Each group borrows shape from the others.
#'
#' @inheritParams fdmean
#' @inheritParams predict.fdmean_curve
#' @inheritParams plot.fdmean_curve
#' @param sources What each group borrows from, apart from itself. The default is all the groups.
#' @param method `"spline"` or the result of [fd_spline()]. Other methods are not supported.
#' @param t For `fd_fit_all()`, the column of times. For `confint()` and `predict()`, the times to
#'   report, or a data frame.
#' @param parm,newdata Other names for the `t` of `confint()` and `predict()`.
#' @param object,x The result of `fd_fit_all()`.
#' @param i The labels or indices of the groups to select.
#' @param same_scale Whether all panels have the same range of y.
#' @param ... Passed to the method for a single fit.
#'
#' @return
#' A list of fits, named by group, of class `fdmean_fits`. Select several with `fits[labels]`. For
#' effects, fitted values or residuals, select one fit.
#'
#' `confint()`, `tidy()` and `as.data.frame()` return the bands of all fits in one data frame, with
#' a column `group`. [fd_borrowing()] does the same for their sources.
#'
#' Given a data frame, `predict()` evaluates each row with the fit of that row's group, and returns
#' `NA` where the group has no fit. Given times, it returns a list with a prediction for each group.
#'
#' `plot()` and `autoplot()` draw one panel for each fit. [fd_save()] writes all fits to one file.
#'
#' @examples
#' fits <- fd_fit_all(pbc_curves())
#' confint(fits, t = c(0, 5))
#' plot(fits)
#' fd_borrowing(fits$men)
#' @aliases coef.fdmean_fits fitted.fdmean_fits residuals.fdmean_fits tidy.fdmean_fits
#' @export
fd_fit_all <- function(data, sources = NULL,
                       subject = "subject", group = "group", t = "t", y = "y",
                       weights = NULL, covariates = NULL, nested = FALSE,
                       method = "spline", domain = NULL, seed = 0, progress = NULL,
                       exposure = NULL, missing = NULL, family = "auto", formula = NULL,
                       baseline = NULL, cluster = NULL, skip_checks = NULL) {
  call_with_table("fit_all", collect_estimation_options(environment()), parent.frame())
}

#' @rdname fd_fit_all
#' @export
`[.fdmean_fits` <- function(x, i) {
  fits <- unclass(x)[i]
  if (!length(fits) || any(vapply(fits, is.null, NA))) {
    raise_error(
      "Select one or more of the groups that have a fit: ", toString(names(x), 200), ".",
      code = "unknown-group"
    )
  }
  structure(fits, class = class(x))
}

#' @rdname fd_fit_all
#' @export
confint.fdmean_fits <- function(object, parm = NULL, level = 0.95, t = parm, ...) {
  stack_group_tables(object, confint, t = t, level = level, ...)
}

#' @rdname fd_fit_all
#' @export
predict.fdmean_fits <- function(object, newdata = NULL, t = newdata, se.fit = FALSE,
                                interval = "none", level = 0.95, ...) {
  check_dots_empty(...)
  if (is.null(t)) {
    raise_error(
      "Pass times or a data frame as `newdata`. There is no default grid, because each group has ",
      "its own range.",
      code = "missing-argument"
    )
  }
  if (!is.data.frame(t)) {
    return(lapply(object, predict, t = t, se.fit = se.fit, interval = interval, level = level))
  }
  row_groups <- get_row_groups(t, object)
  empty_row <- data.frame(estimate = NA_real_, se = NA_real_, lower = NA_real_, upper = NA_real_)
  estimates <- empty_row[rep(1, nrow(t)), ]
  for (label in intersect(names(object), row_groups)) {
    rows <- which(row_groups == label)
    estimates[rows, ] <- compute_estimates(object[[label]], t[rows, , drop = FALSE], level)
  }
  as_prediction(estimates, se.fit, interval)
}

# Returns the group label of each row of `data`.
get_row_groups <- function(data, fits) {
  first_fit <- fits[[1]]
  # `columns` starts with the subject, the group if there is one, and the time.
  group_column <- first_fit$columns[2]
  if (group_column == first_fit$time$column) return(rep(names(fits), nrow(data)))
  table <- prepare_times(data, first_fit)
  column_index <- match(normalize_names(group_column), normalize_names(table$names))
  if (is.na(column_index)) {
    raise_error(
      "The table requires the column '", group_column, "', which selects the fit for each row.",
      code = "missing-column"
    )
  }
  as.character(table$columns[[column_index]])
}

# Calls `.get_table(fit, ...)` for each fit, and stacks the tables with a first column `group`.
stack_group_tables <- function(.fits, .get_table, ...) {
  tables <- lapply(unclass(.fits), function(fit) {
    table <- .get_table(fit, ...)
    cbind(group = rep(fit$groups$group[1], nrow(table)), table)
  })
  do.call(rbind, c(unname(tables), make.row.names = FALSE))
}

#' @rdname fd_fit_all
#' @export
as.data.frame.fdmean_fits <- function(x, row.names = NULL, optional = FALSE, ...,
                                      stringsAsFactors = FALSE) {
  confint.fdmean_fits(x, ...)
}

#' @rdname fd_fit_all
#' @export
summary.fdmean_fits <- function(object, ...) {
  check_dots_empty(...)
  call_with_fits(object, "fits_summary")
}

#' @rdname fd_fit_all
#' @export
print.fdmean_fits <- function(x, ...) {
  tryCatch(print(summary(x)), fdmean_setup_error = function(error) lapply(x, print_without_python))
  invisible(x)
}

call_with_fits <- function(.fits, .function_name, ...) {
  serialized_fits <- lapply(unname(unclass(.fits)), serialize_fit)
  call_python(.function_name, list(fits = serialized_fits, ...))
}
