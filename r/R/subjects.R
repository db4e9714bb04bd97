# Predictions for individual subjects.

#' Predict the Curves of Individual Subjects
#'
#' Estimates each subject's own curve by combining its visits with the mean and covariance of the
#' target group.
#'
#' @inheritParams predict.fdmean_curve
#' @param fit The result of [fdmean()].
#' @param rows A data frame of visits by existing or new subjects of the target group, with the
#'   column names of the fitted table.
#' @param t The times at which to predict. The default is a fine grid.
#'
#' @return A data frame with the columns `subject`, `t`, `estimate`, `se`, `lower` and `upper`. The
#'   interval is for the subject's smooth curve. A single new measurement varies more.
#'
#' @examples
#' fit <- fdmean(growth_curves(), "girls")
#' baby <- data.frame(subject = "new", t = c(10, 60, 120), y = c(49, 56, 61))
#' fd_predict_subjects(fit, baby, t = c(180, 365))
#' @export
fd_predict_subjects <- function(fit, rows, t = NULL, level = 0.95, transform = NULL) {
  check_result_class(fit, "fit")
  required_roles <- setdiff(column_roles, c("group", "weights", "cluster"))
  rows <- select_fit_columns(fit, rows, required_roles)
  call_method(fit, "predict_subjects", rows = rows, t = t, level = level, transform = transform)
}
