# Descriptions of a table that need no fit.

#' Describe a Table Before Fitting
#'
#' `fd_describe()` counts the subjects and rows of each group. `fd_trajectories()` draws the raw
#' trajectories of the subjects.
#'
#' @inheritParams fdmean
#' @param transform A vectorised function that is applied to `y` before drawing.
#'
#' @return
#' `fd_describe()` returns one row for each `group`. The columns are the numbers of `subjects`, of
#' `rows` used and of rows `dropped` for missing values, the `visits` per subject, the `start` and
#' `end` times, and the `design`, which is `"common"` if the subjects share a schedule.
#'
#' `fd_trajectories()` returns a list of tables that is drawn when it is printed or plotted. A large
#' study is subsampled to about 400 subjects, but the means and visit times use every row.
#'
#' @examples
#' fd_describe(growth_curves())
#' fd_trajectories(growth_curves(), y = weight)
#' @export
fd_describe <- function(data, subject = "subject", group = "group", t = "t", y = "y",
                        weights = NULL, covariates = NULL, nested = FALSE,
                        exposure = NULL, missing = NULL, formula = NULL, skip_checks = NULL) {
  description <- call_with_table("describe", list(nested = check_flag(nested)), parent.frame())
  description$groups
}

#' @rdname fd_describe
#' @export
fd_trajectories <- function(data, subject = "subject", group = "group", t = "t", y = "y",
                            nested = FALSE, domain = NULL, transform = NULL,
                            exposure = NULL, missing = NULL, formula = NULL,
                            skip_checks = NULL) {
  options <- list(nested = check_flag(nested), domain = domain, transform = transform)
  call_with_table("trajectories", options, parent.frame())
}
