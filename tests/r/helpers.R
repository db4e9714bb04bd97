# Expectations for the R tests. They assert codes and values, so that messages can be reworded.

# Expects each of `...` to occur in `text`, in which line breaks count as spaces.
expect_names_values <- function(text, ...) {
  text <- gsub("\\s+", " ", paste(text, collapse = " "))
  for (value in c(...)) testthat::expect_match(text, value, fixed = TRUE)
}

expect_printed_values <- function(object, ...) {
  expect_names_values(utils::capture.output(print(object)), ...)
}

# Expects `expr` to signal a condition of `class` whose message names `...`. `code` is the expected
# code, or NULL for a condition that has none. Returns the message.
expect_coded_condition <- function(expr, class, code, ...) {
  condition <- rlang::catch_cnd(expr, classes = class)
  testthat::expect_s3_class(condition, class)
  testthat::expect_identical(condition$code, code)
  expect_names_values(conditionMessage(condition), ...)
  invisible(conditionMessage(condition))
}

expect_data_error <- function(expr, code, ...) {
  expect_coded_condition(expr, "fdmean_data_error", code, ...)
}

expect_setup_error <- function(expr, code, ...) {
  expect_coded_condition(expr, "fdmean_setup_error", code, ...)
}

expect_fit_warning <- function(expr, code, ...) {
  expect_coded_condition(expr, "fdmean_fit_warning", code, ...)
}

# Parses the R code in `message` that starts at the regular expression `start_pattern`. The code is
# the longest text from there that ends with a closing bracket and is valid R.
parse_hint <- function(message, start_pattern) {
  start <- regexpr(start_pattern, message)
  if (start < 0) stop("The message does not match ", start_pattern, ": ", message)
  text <- substring(message, start)
  for (end in rev(gregexpr("[])]", text)[[1]])) {
    statements <- tryCatch(str2expression(substr(text, 1, end)), error = function(error) NULL)
    if (length(statements)) return(statements)
  }
  stop("The message has no valid R code at ", start_pattern, ": ", message)
}

# Returns the value of a hint. `...` are the variables that it can read.
evaluate_hint <- function(message, start_pattern, ...) {
  eval(parse_hint(message, start_pattern), list(...), globalenv())
}

# Runs a hint that modifies `data`, and returns the modified table.
apply_hint <- function(message, start_pattern, data) {
  eval(parse_hint(message, start_pattern))
  data
}
