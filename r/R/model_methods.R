# R's standard model accessors: fitted values, residuals and coefficients.

#' Fitted Values, Residuals, Coefficients and Refitting
#'
#' These are R's standard methods for a fitted model. `fitted()`, `residuals()` and `augment()`
#' require a fit. The others accept a fit or a comparison.
#'
#' @inheritParams predict.fdmean_curve
#' @param object,x A fit or a comparison.
#' @param type Only `"response"` is supported: `y` minus its fitted value.
#' @param formula. Changes to the formula, such as `. ~ . + age`.
#' @param evaluate Whether to fit the updated call. If `FALSE`, the call is returned.
#' @param data The table from which the fit was made. The default is the table named in its call.
#' @param newdata A data frame of new rows to predict.
#' @param se_fit Whether to add standard errors.
#' @param ... For `update()`, the arguments to change, by name.
#'
#' @return
#' `fitted()` returns the group's mean at the time and covariates of each target row that was used.
#' The values are in the order of the table, and have its row names. With an exposure, they are
#' expected counts. `residuals()` therefore includes each subject's own level. `nobs()` counts those
#' rows or, for a comparison, the rows of both groups.
#'
#' `coef()` and `vcov()` return the effects of the covariates on the link scale, as in
#' [fd_effects()], and their covariance. They are empty if there are no covariates.
#'
#' `augment()`, from the \pkg{generics} package, returns the target's rows of `data` with the
#' columns `.fitted` and `.resid` and, on request, `.se.fit`, `.lower` and `.upper`. Given
#' `newdata`, it adds the results of `predict()` to those rows instead.
#'
#' @examples
#' fit <- fdmean(albumin ~ day + age | subject, pbc_curves(), target = "men")
#' plot(fitted(fit), residuals(fit))
#' coef(update(fit, . ~ . + treatment))
#' @export
fitted.fdmean_curve <- function(object, ...) get_row_values(object, "fitted", ...)

#' @rdname fitted.fdmean_curve
#' @export
residuals.fdmean_curve <- function(object, type = "response", ...) {
  if (!identical(type, "response")) {
    raise_error('`type` must be "response": y minus its fitted value.', code = "invalid-type")
  }
  get_row_values(object, "residuals", ...)
}

# Returns the result of the Python `method`, named by the target's row names.
get_row_values <- function(fit, method, ...) {
  check_dots_empty(...)
  check_result_class(fit, "fit")
  values <- call_method(fit, method)
  row_names <- if (is.null(fit$row_names)) get_target_row_indices(fit) else fit$row_names
  stats::setNames(values, row_names)
}

# Returns the indices of the target's rows in the fitted table. `position` is zero-based.
get_target_row_indices <- function(fit) sort(as.integer(fit$rows$position)) + 1L

#' @rdname fitted.fdmean_curve
#' @export
nobs.fdmean_curve <- function(object, ...) {
  check_result_class(object, c("fit", "comparison"))
  sum(get_target_groups(object)$rows)
}

#' @rdname fitted.fdmean_curve
#' @export
coef.fdmean_curve <- function(object, ...) {
  effects <- fd_effects(object)
  stats::setNames(effects$estimate, as.character(effects$term))
}

#' @rdname fitted.fdmean_curve
#' @export
vcov.fdmean_curve <- function(object, ...) {
  check_result_class(object, c("fit", "comparison"))
  table <- call_method(object, "effects_covariance")
  terms <- as.character(table[[1]])
  covariances <- as.double(unlist(table[-1]))
  matrix(covariances, length(terms), dimnames = list(terms, terms))
}

#' @export
coef.fdmean_comparisons <- coef.fdmean_curve

#' @export
vcov.fdmean_comparisons <- function(object, ...) vcov.fdmean_curve(object$comparisons[[1]])

# The methods below raise an error. The default methods would return NULL, whose sum of squares is
# 0.

#' @export
coef.fdmean_fits <- coef.fdmean_curve

#' @export
fitted.fdmean_fits <- fitted.fdmean_curve

#' @export
fitted.fdmean_comparisons <- fitted.fdmean_curve

#' @export
residuals.fdmean_fits <- residuals.fdmean_curve

#' @export
residuals.fdmean_comparisons <- residuals.fdmean_curve

#' Effects of Covariates
#'
#' Estimates the additive effect of each covariate in a fit or a comparison.
#'
#' @param x The result of [fdmean()], [fd_compare()] or [fd_compare_all()].
#' @param level The confidence level.
#'
#' @return A data frame with one row for each `term`, and the columns `estimate`, `se`, `lower`,
#'   `upper`, `p_value` and `scale`. The scale depends on the family, and is `"difference"`,
#'   `"log odds ratio"` or `"log ratio"`.
#'
#' @examples
#' fd_effects(fdmean(pbc_curves(), "men", covariates = c(age, treatment)))
#' @export
fd_effects <- function(x, level = 0.95) {
  check_result_class(x, c("fit", "comparison", "comparisons"))
  call_method(x, "effects", level = level)
}
