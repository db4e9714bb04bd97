# The summaries of fits and comparisons.

summarize_result <- function(object, ...) {
  check_dots_empty(...)
  result_summary <- call_method(object, "summary")
  result_summary$groups <- object$groups
  result_summary
}

#' @export
print.summary.fdmean <- function(x, ...) print_stored_text(x)

print_stored_text <- function(result) {
  writeLines(result$text)
  invisible(result)
}

print_result <- function(result) {
  tryCatch(
    print(summary(result)),
    fdmean_setup_error = function(error) print_without_python(result)
  )
  invisible(result)
}

# Prints the stored fields of a fit or a comparison. An object in format 1 has no `brief` field.
print_without_python <- function(result) {
  targets <- get_target_groups(result)
  size_lines <- paste(
    "Group", targets$group, "has", targets$subjects, "subjects and", targets$rows, "rows."
  )
  test_line <- if (!is.null(result$p_value)) {
    paste("Test of equal curves: p =", signif(result$p_value, 2))
  }
  writeLines(c(result$brief$title, size_lines, test_line))
  tables <- list(
    Curve = result$brief$curve,
    "Covariate effects" = result$brief$effects,
    Groups = result$groups
  )
  for (title in names(Filter(length, tables))) {
    table <- tables[[title]]
    suffix <- if (!is.null(table$lower)) ", with 95% intervals"
    writeLines(c("", paste0(title, suffix)))
    print(table, digits = 3, row.names = FALSE)
  }
  writeLines("\nThe full summary, with any cautions, needs Python: see ?fd_setup.")
}

# Returns the rows of `result$groups` that are not sources: one for a fit, two for a comparison.
get_target_groups <- function(result) {
  target_count <- if (inherits(result, "fdmean_fit")) 1 else 2
  result$groups[seq_len(target_count), ]
}
