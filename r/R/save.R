# Saving and loading in the JSON format that R and Python share.

#' Save and Load a Result
#'
#' `fd_save()` writes a result as versioned JSON that contains no subject ids and no rows. Python's
#' `fdmean.load()` reads that file, and `fd_load()` reads a file that either language wrote. To
#' store a fit together with its rows, which [fd_validate()] requires, use [saveRDS()].
#'
#' The file records the time zone, but not the unit of a `difftime`. Durations are loaded in days.
#'
#' @param x The result of [fdmean()], [fd_fit_all()], [fd_compare()] or [fd_compare_all()].
#' @param path The path of the file.
#'
#' @return `fd_save()` returns `x` invisibly. `fd_load()` returns the saved result.
#'
#' @examples
#' path <- tempfile(fileext = ".json")
#' fd_save(fdmean(pbc_curves(), "men"), path)
#' predict(fd_load(path), 1:3)
#' unlink(path)
#' @export
fd_save <- function(x, path) {
  if (inherits(x, "fdmean_fits")) {
    call_with_fits(x, "fits_save", path = expand_path(path))
  } else {
    check_result_class(x, c("fit", "comparison", "comparisons"))
    call_method(x, "save", path = expand_path(path))
  }
  invisible(x)
}

#' @rdname fd_save
#' @export
fd_load <- function(path) call_python("load", list(path = expand_path(path)))

expand_path <- function(path) {
  if (!rlang::is_string(path)) raise_error("`path` must be a single string.", code = "invalid-path")
  path.expand(path)
}
