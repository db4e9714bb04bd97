# Columns that are computed from other columns, such as log(weight).
#
# A fit stores a recipe for each, so that the column can be computed for new rows. Its fields are
# `inputs` (column names), `codes` (missing-value codes), `code` (R source text) and `part` (role).

max_inlined_length <- 100 # The longest variable whose value is written into a recipe.

# Returns the resolved column, with its `name`, `values` and `recipe`.
compute_column <- function(quosure, data, missing_codes = NULL) {
  expr <- rlang::quo_squash(quosure)
  name <- deparse1(expr)
  values <- tryCatch(evaluate_in_table(quosure, data, missing_codes), error = function(error) {
    raise_error(
      "`", name, "` could not be evaluated in the table: ", conditionMessage(error),
      code = "expression-failed"
    )
  })
  if (!is_column_vector(values, data)) {
    raise_error(
      "`", name, "` must return the name of a column, or one value for each of the table's ",
      nrow(data), " rows. Pass multiple columns separately.",
      code = "expression-length"
    )
  }
  recipe <- build_recipe(expr, values, data, rlang::quo_get_env(quosure), missing_codes)
  list(name = name, values = values, recipe = recipe)
}

is_column_vector <- function(values, data) {
  (is.atomic(values) || inherits(values, "POSIXlt")) && length(values) == nrow(data)
}

# `missing_codes` become NA in the input columns first, because `expr` would transform them.
evaluate_in_table <- function(expr, data, missing_codes, env = globalenv()) {
  bare_expr <- rlang::quo_squash(expr)
  uses_value_labels <- "as_factor" %in% all.names(bare_expr)
  columns <- as.list(data)[nzchar(names(data)) & !duplicated(names(data))]
  for (name in find_input_columns(bare_expr, data)) {
    values <- columns[[name]]
    if (inherits(values, "haven_labelled") && !uses_value_labels) values <- strip_labels(values)
    if (length(missing_codes)) values <- replace(values, values %in% missing_codes, NA)
    columns[[name]] <- values
  }
  rlang::eval_tidy(expr, columns, env)
}

# Returns the names of the columns that `expr` reads, as symbols or as .data[["name"]].
find_input_columns <- function(expr, data) {
  if (is_call_to(expr, "[[") && identical(expr[[2]], quote(.data))) expr <- as.symbol(expr[[3]])
  if (!is.call(expr)) return(intersect(all.vars(expr), names(data)))
  names_by_argument <- lapply(as.list(expr)[-1], find_input_columns, data)
  unique(as.character(unlist(names_by_argument)))
}

# The recipe's `code` has the values of variables inlined. It is omitted if the value of a row
# depends on other rows, as in age - mean(age).
build_recipe <- function(expr, values, data, env, missing_codes) {
  recipe <- list(inputs = find_input_columns(expr, data), codes = missing_codes)
  variable_names <- setdiff(all.vars(expr), names(data))
  variables <- mget(variable_names, env, ifnotfound = list(list()), inherits = TRUE)
  is_constant <- function(value) is.atomic(value) && length(value) <= max_inlined_length
  constants <- Filter(is_constant, variables)
  if (is.call(expr)) expr <- stats::makepredictcall(values, expr)
  source_text <- deparse_exactly(do.call(substitute, list(expr, constants)))
  if (is_rowwise(source_text, values, .subset(data, recipe$inputs), missing_codes)) {
    recipe$code <- source_text
  }
  recipe
}

# Whether `source_text` reproduces `values` from single rows: the extremes and ten evenly spaced
# rows.
is_rowwise <- function(source_text, values, input_columns, missing_codes) {
  is_reproduced <- function(row) {
    single_row <- list2DF(lapply(input_columns, `[`, row))
    value <- suppressWarnings(evaluate_in_table(str2lang(source_text), single_row, missing_codes))
    identical(as.character(value), as.character(values[row]))
  }
  present_rows <- which(!is.na(values))
  spaced_rows <- present_rows[seq(1, length(present_rows), length.out = 10)]
  extreme_rows <- if (is.numeric(values)) c(which.min(values), which.max(values))
  rows <- unique(c(extreme_rows, spaced_rows))
  tryCatch(all(vapply(rows, is_reproduced, NA)), error = function(error) FALSE)
}

# Adds the computed columns that `data` lacks. A recipe is skipped if `data` has none of its inputs.
apply_recipes <- function(data, recipes) {
  check_data_frame(data)
  for (name in setdiff(names(recipes), names(data))) {
    recipe <- recipes[[name]]
    absent_inputs <- setdiff(recipe$inputs, names(data))
    if (length(absent_inputs) == length(recipe$inputs)) next
    if (length(absent_inputs)) {
      raise_error(
        "`", name, "` requires the column '", absent_inputs[1], "' in the new rows.",
        code = "missing-column"
      )
    }
    if (is.null(recipe$code)) {
      raise_error(
        "`", name, "` depends on other rows or on a value outside the table, so it cannot be ",
        "evaluated for new rows. Add it as a column to both tables, and fit again.",
        code = "expression-not-rowwise"
      )
    }
    values <- evaluate_in_table(str2lang(recipe$code), data, recipe$codes)
    data <- set_column(data, name, values)
  }
  data
}

# Bypasses the `[[<-` methods of tibbles and data tables, which would regroup or copy the table.
set_column <- function(data, name, values) {
  columns <- unclass(data)
  columns[[name]] <- values
  oldClass(columns) <- oldClass(data)
  columns
}

deparse_exactly <- function(expr) {
  deparse1(expr, control = c("keepNA", "niceNames", "showAttributes", "digits17"))
}
