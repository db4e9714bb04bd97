# External sources, which have no rows in the table: published curves and other fits.

#' Borrow from a Published Curve
#'
#' Creates a source from a table of means, such as a growth chart. Pass the result as `sources`,
#' either alone or in a list with group labels and other fits. A fit in that list contributes the
#' curve of its own target rows.
#'
#' @inheritParams fdmean
#' @param table A data frame with one row for each time.
#' @param t The column of times, as a string, a bare name or an expression. The times must have the
#'   same class, and numbers the same unit, as in the table to be fitted.
#' @param y The column of means. They may be in other units than the outcome.
#' @param se The column of the standard errors of the means. Without it, the curve only guides the
#'   estimate, and the band allows for a different shape.
#' @param name The label of the source in summaries and plots. The default is `"reference"`.
#' @param x The result of `fd_reference()`.
#'
#' @return A list of class `fdmean_reference`.
#'
#' @examples
#' covid <- covid_curves()
#' europe <- aggregate(y ~ t, covid[covid$group == "europe", ], mean)
#' americas <- fdmean(covid, "americas", sources = character())
#' sources <- list("asia", americas, fd_reference(europe, name = "Europe"))
#' fd_borrowing(fdmean(covid, "us-states", sources = sources))
#' @export
fd_reference <- function(table, t = "t", y = "y", se = NULL, name = NULL, missing = NULL,
                         skip_checks = NULL) {
  frame <- environment()
  caller_env <- parent.frame()
  data <- check_data_frame(table)
  column_names <- list()
  for (role in c("t", "y", "se")) {
    missing_codes <- get_missing_codes(role, missing)
    for (column in resolve_argument(role, frame, data, caller_env, missing_codes)) {
      if (!is.null(column$recipe)) data <- set_column(data, column$name, column$values)
      column_names[[role]] <- column$name
    }
  }
  # The result stores the arguments as plain data, and Python parses them again for each fit.
  table <- select_columns(data, unlist(column_names))
  options <- list(name = name, missing = missing, skip_checks = skip_checks)
  arguments <- c(list(table = table), options, column_names)
  text <- call_python("reference", arguments)
  structure(list(arguments = arguments, text = text), class = "fdmean_reference")
}

#' @rdname fd_reference
#' @export
print.fdmean_reference <- function(x, ...) print_stored_text(x)

# Splits `sources` into two arguments for Python: the group labels, as `sources`, and the external
# sources, as `external_sources`.
split_sources <- function(sources) {
  if (inherits(sources, "fdmean_fits")) sources <- unclass(sources)
  if (!is.list(sources)) return(list(sources = sources))
  if (is.object(sources)) sources <- list(sources)
  is_external <- vapply(sources, inherits, NA, c("fdmean_fit", "fdmean_reference"))
  is_label <- vapply(sources, function(source) is.atomic(source) && !is.raw(source), NA)
  if (!all(is_external | is_label)) {
    raise_error(
      "`sources` must contain group labels, fits from fdmean() or fd_load(), or curves from ",
      "fd_reference(). Combine them with list(), not c().",
      code = "invalid-sources"
    )
  }
  source_names <- if (is.null(names(sources))) character(length(sources)) else names(sources)
  sources <- unname(sources)
  external_sources <- Map(serialize_source, sources[is_external], source_names[is_external])
  labels <- unlist(lapply(sources[!is_external], as.vector))
  if (is.null(labels)) labels <- character()
  list(sources = labels, external_sources = external_sources)
}

serialize_source <- function(source, name) {
  if (inherits(source, "fdmean_fit")) return(list(name = name, fit = serialize_fit(source)))
  list(name = name, reference = source$arguments)
}

serialize_fit <- function(fit) {
  list(state = fit$state, rows = if (length(fit$rows)) lapply(fit$rows, encode_doubles))
}
