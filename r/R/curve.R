# The values and band of any curve: a fit, a comparison, or a curve derived from one.

#' Values and Confidence Band of a Curve
#'
#' `predict()` evaluates a curve, and `confint()` adds its confidence band. A curve is a fit, a
#' comparison, or a result of [fd_derivative()], [fd_target_only()] or [fd_curves()]. Intervals
#' treat the subject as the sampling unit.
#'
#' @param object,x A curve.
#' @param t The times at which to evaluate the curve, in the class of the time column or as text, or
#'   a data frame with that column. They must lie inside the domain. The default is a fine grid.
#' @param newdata Another name for `t`.
#' @param parm Another name for `t`, or the names of coefficients.
#' @param se.fit Whether to return standard errors too.
#' @param interval `"none"`, or `"confidence"` for pointwise intervals of the group's mean.
#' @param type Only `"response"` is supported, because the curve is always the mean of `y`.
#' @param level The confidence level.
#' @param simultaneous Whether the band should cover the whole curve at once.
#' @param transform A vectorised, monotonic function that is applied to the estimates and limits.
#'   `exp` turns means of logarithms into geometric means, and their differences into ratios.
#' @param row.names,optional,stringsAsFactors Not used.
#' @param conf.int Whether to include the confidence limits.
#' @param conf.level The confidence level.
#' @param ... For `as.data.frame()` and `tidy()`, arguments of `confint()`.
#'
#' @return
#' `predict()` returns a numeric vector, and warns about times that have no target rows nearby. A
#' missing time gives `NA`. Given a data frame, a fit uses its covariates, returns `NA` where one is
#' missing, and warns about rows of another group. With an `interval`, the result is a matrix with
#' the columns `fit`, `lwr` and `upr`. With `se.fit = TRUE`, it is a list of `fit` and `se.fit`.
#'
#' `confint()` returns a data frame with the columns `t`, `estimate`, `se`, `lower` and `upper`, and
#' three more. `followed` counts the subjects whose first and last visits enclose `t`.
#' `extrapolated` marks times that have no target rows nearby. `sources_only` marks times at which
#' the shape comes from the sources alone. If `parm` names coefficients, the result is a matrix of
#' their limits instead.
#'
#' `as.data.frame()` returns the same data frame, or only its first two columns for the local
#' method. From the \pkg{generics} package, `tidy()` returns it with \pkg{broom}'s column names, and
#' `glance()` returns a one-row summary of a fit or a comparison.
#'
#' @examples
#' fit <- fdmean(covid_curves(), target = "us-states")
#' predict(fit, as.Date(c("2020-04-18", "2020-06-20")))
#' confint(fit, "2020-04-18", simultaneous = TRUE, transform = expm1)
#' head(as.data.frame(fit))
#' if (requireNamespace("generics", quietly = TRUE)) generics::glance(fit)
#' @export
predict.fdmean_curve <- function(object, t = newdata, newdata = NULL, se.fit = FALSE,
                                 interval = "none", level = 0.95, type = "response", ...) {
  check_dots_empty(...)
  if (!identical(type, "response")) {
    raise_error('`type` must be "response": the curve is the mean of y.', code = "invalid-type")
  }
  is_named_list <- is.list(t) && !is.object(t) && !is.null(names(t))
  if (is_named_list) t <- data.frame(t, check.names = FALSE)
  if (!check_flag(se.fit) && !is_interval_requested(interval)) {
    return(evaluate_at_times(object, "predict", t)$estimate)
  }
  as_prediction(compute_estimates(object, t, level), se.fit, interval)
}

# Converts a table of estimates to the return value of predict.lm().
as_prediction <- function(estimates, se.fit, interval) {
  fit <- estimates$estimate
  if (is_interval_requested(interval)) {
    fit <- cbind(fit, lwr = estimates$lower, upr = estimates$upper)
  }
  if (check_flag(se.fit)) list(fit = fit, se.fit = estimates$se) else fit
}

is_interval_requested <- function(interval) {
  choice_index <- if (length(interval) == 1) pmatch(interval, c("none", "confidence"))
  if (isTRUE(choice_index > 0)) return(choice_index == 2)
  raise_error(
    '`interval` must be "none" or "confidence". For one subject, use fd_predict_subjects().',
    code = "invalid-interval"
  )
}

compute_estimates <- function(curve, t, level) {
  evaluate_at_times(curve, "estimates", t, level = level)
}

# Returns the table of the Python `method` with one row for each `t`. A missing time has a row of
# NA.
evaluate_at_times <- function(curve, method, t, ...) {
  if (is.data.frame(t) || !anyNA(t)) {
    return(call_method(curve, method, t = prepare_times(t, curve), ...))
  }
  is_present <- !is.na(t)
  table <- call_method(curve, method, t = if (any(is_present)) t[is_present], ...)
  row_indices <- ifelse(is_present, cumsum(is_present), NA_integer_)
  table[row_indices, , drop = FALSE]
}

# Reduces a data frame to the columns that `curve` reads. A vector of times is returned unchanged.
prepare_times <- function(t, curve) {
  if (is.data.frame(t)) select_fit_columns(curve, t, c("t", "covariates")) else t
}

#' @rdname predict.fdmean_curve
#' @export
confint.fdmean_curve <- function(object, parm = NULL, level = 0.95, t = parm,
                                 simultaneous = FALSE, transform = NULL, ...) {
  check_dots_empty(...)
  if (is.character(parm) && length(parm) && all(parm %in% object$brief$effects$term)) {
    limits <- compute_effect_limits(object, level, transform)
    return(limits[parm, , drop = FALSE])
  }
  call_method(object, "band",
    t = prepare_times(t, object), level = level, simultaneous = check_flag(simultaneous),
    transform = transform
  )
}

# Returns a matrix like that of confint.lm(), with one row for each covariate term.
compute_effect_limits <- function(curve, level, transform) {
  effects <- fd_effects(curve, level)
  limits <- cbind(effects$lower, effects$upper)
  percentages <- signif(50 + c(-50, 50) * level, 4)
  dimnames(limits) <- list(effects$term, paste(percentages, "%"))
  # A decreasing `transform` swaps the limits.
  if (!is.null(transform)) limits[] <- t(apply(transform(limits), 1, sort))
  limits
}

#' @rdname predict.fdmean_curve
#' @export
as.data.frame.fdmean_curve <- function(x, row.names = NULL, optional = FALSE, t = NULL, ...,
                                       stringsAsFactors = FALSE) {
  if (x$method != "local" || ...length()) return(confint.fdmean_curve(x, t = t, ...))
  table <- call_method(x, "predict", t = prepare_times(t, x))
  if (is.data.frame(t)) table$t <- extract_time_column(t, x)
  table
}

extract_time_column <- function(data, curve) {
  name <- curve$time$column
  data <- apply_recipes(data, curve$recipes[names(curve$recipes) == name])
  if (name %in% names(data)) return(data[[name]])
  data[[match(normalize_names(name), normalize_names(names(data)))]]
}

#' @rdname predict.fdmean_curve
#' @export
print.fdmean_curve <- function(x, ...) print_stored_text(x)

#' @rdname predict.fdmean_curve
#' @export
summary.fdmean_curve <- function(object, ...) summary(as.data.frame(object), ...)

# A derived curve stores its parent's data, and the `steps` that Python applies to that parent.
derive_curve <- function(parent, step, argument = NULL) {
  check_result_class(parent, "curve")
  inherited_fields <- c(
    "method", "family", "columns", "factors", "recipes", "time", "state", "rows"
  )
  curve <- unclass(parent)[intersect(inherited_fields, names(parent))]
  curve$steps <- c(parent$steps, list(list(step, argument)))
  class(curve) <- "fdmean_curve"
  curve[c("name", "text")] <- call_method(curve, "name")
  curve
}
