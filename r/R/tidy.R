# Methods for the generics package, with broom's column names.

#' @rdname predict.fdmean_curve
#' @exportS3Method generics::tidy
tidy.fdmean_curve <- function(x, conf.int = TRUE, conf.level = 0.95, ...) {
  table <- if (x$method == "local") as.data.frame(x, ...) else confint(x, level = conf.level, ...)
  broom_names <- c(se = "std.error", lower = "conf.low", upper = "conf.high")
  is_renamed <- names(table) %in% names(broom_names)
  names(table)[is_renamed] <- broom_names[names(table)[is_renamed]]
  if (check_flag(conf.int)) table else table[!startsWith(names(table), "conf.")]
}

#' @exportS3Method generics::tidy
tidy.fdmean_comparisons <- tidy.fdmean_curve

#' @exportS3Method generics::tidy
tidy.fdmean_fits <- function(x, ...) stack_group_tables(x, tidy.fdmean_curve, ...)

#' @rdname predict.fdmean_curve
#' @exportS3Method generics::glance
glance.fdmean_fit <- function(x, ...) {
  target <- x$groups[1, ]
  sources <- x$groups[-1, ]
  data.frame(
    target = target$group, method = x$method, design = target$design,
    subjects = target$subjects, nobs = target$rows, sources = nrow(sources),
    source_subjects = sum(sources$subjects), source_rows = sum(sources$rows)
  )
}

#' @rdname predict.fdmean_curve
#' @exportS3Method generics::glance
glance.fdmean_comparison <- function(x, ...) {
  targets <- get_target_groups(x)
  data.frame(
    a = targets$group[1], b = targets$group[2], p.value = x$p_value,
    subjects = sum(targets$subjects), nobs = sum(targets$rows), sources = nrow(x$groups) - 2L
  )
}

#' @rdname fitted.fdmean_curve
#' @exportS3Method generics::augment
augment.fdmean_curve <- function(x, data = NULL, newdata = NULL, se_fit = FALSE,
                                 interval = "none", conf.level = 0.95, ...) {
  check_dots_empty(...)
  has_new_rows <- !is.null(newdata)
  rows <- if (has_new_rows) check_data_frame(newdata) else get_target_rows(x, data, parent.frame())
  if (check_flag(se_fit) || is_interval_requested(interval)) {
    estimates <- compute_estimates(x, rows, conf.level)
    added_columns <- estimates[c(TRUE, se_fit, rep(is_interval_requested(interval), 2))]
    broom_names <- c(estimate = ".fitted", se = ".se.fit", lower = ".lower", upper = ".upper")
    names(added_columns) <- broom_names[names(added_columns)]
  } else {
    added_columns <- if (has_new_rows) list(.fitted = predict(x, rows)) else list()
  }
  if (!has_new_rows) {
    # With an exposure, the curve is a rate but fitted values are counts.
    exposure <- if (is.null(x$rows$exposure)) 1 else x$rows$exposure[order(x$rows$position)]
    added_columns <- lapply(added_columns, `*`, exposure)
    added_columns$.fitted <- unname(stats::fitted(x))
    added_columns$.resid <- unname(stats::residuals(x))
  }
  rows[names(added_columns)] <- added_columns
  rows
}

# Returns the target's rows of `data`, after checking that it is the fitted table. If `data` is
# NULL, the table named in the fit's call is looked up in `caller_env`.
get_target_rows <- function(fit, data, caller_env) {
  stored_outcome <- unname(stats::fitted(fit) + stats::residuals(fit))
  row_indices <- get_target_row_indices(fit)
  if (is.null(data)) data <- tryCatch(eval(stats::getCall(fit)$data, caller_env), error = identity)
  outcome <- if (is.data.frame(data)) extract_outcome_column(data, fit)
  has_other_outcome <- (is.numeric(outcome) || is.logical(outcome)) &&
    !isTRUE(all.equal(as.double(unclass(outcome))[row_indices], stored_outcome))
  if (!is.data.frame(data) || nrow(data) < max(row_indices) || has_other_outcome) {
    raise_error(
      "`data` must be the table from which the fit was made, with its rows in the same order.",
      code = "table-mismatch"
    )
  }
  data[row_indices, , drop = FALSE]
}

# Returns NULL if `data` has neither the outcome of `fit` nor the columns to compute it.
extract_outcome_column <- function(data, fit) {
  name <- c(fit$response, "y")[1]
  recipe <- fit$recipes[[name]]
  if (!all(recipe$inputs %in% names(data))) return(NULL)
  if (!is.null(recipe$code)) data <- apply_recipes(data, fit$recipes[name])
  data[[name]]
}
