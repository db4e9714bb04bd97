# What a fit borrowed from its sources.

#' What a Fit Borrowed, and Whether It Helped
#'
#' `fd_borrowing()` reports how much each source contributed to a fit. `fd_validate()` tests on
#' held-out target subjects whether the sources improve the predictions. `fd_target_only()` returns
#' the curve that is estimated without the sources.
#'
#' @param fit The result of [fdmean()]. `fd_borrowing()` also accepts the result of [fd_fit_all()].
#'
#' @return
#' `fd_borrowing()` returns a data frame that can be plotted, with one row for each `source`:
#' * `share` is the source's fraction of the borrowed shape, multiplied by the probability that
#'   borrowing is appropriate.
#' * `distance` is the root mean square difference from the target's curve.
#' * `roughness` is that distance after a straight line is removed.
#' * `set_aside` is true if the share is below 1% and below a tenth of an equal share.
#' * `lag` is the delay of the source relative to the target.
#'
#' `fd_validate()` returns one row. It has the mean squared errors `with_sources` and
#' `without_sources`, their `difference` with its `se`, `lower` and `upper`, the numbers of
#' `subjects` and `folds`, and a `verdict`.
#'
#' `fd_target_only()` returns a [curve][predict.fdmean_curve].
#'
#' @examples
#' fit <- fdmean(fd_simulate(), "target")
#' fd_borrowing(fit)
#' fd_validate(fit)
#' confint(fd_target_only(fit), 0.5)
#' @export
fd_borrowing <- function(fit) {
  if (inherits(fit, "fdmean_fits")) return(stack_group_tables(fit, fd_borrowing))
  check_result_class(fit, "fit")
  table <- call_method(fit, "borrowing")
  structure(table, class = c("fdmean_borrowing", "data.frame"))
}

#' @rdname fd_borrowing
#' @export
fd_validate <- function(fit) {
  check_result_class(fit, "fit")
  call_method(fit, "validate")
}

#' @rdname fd_borrowing
#' @export
fd_target_only <- function(fit) {
  check_result_class(fit, "fit")
  derive_curve(fit, "target_only")
}
