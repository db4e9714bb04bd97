# Binary outcomes that are given as factors.

# As in glm(), the second level of a two-level factor is the event under the binomial family.
# `column` is an entry of resolve_columns(). The result is a computed column, so that new rows are
# recoded too.
recode_binary_factor <- function(column, data, missing_codes, caller_env) {
  if (is.null(column$recipe)) {
    matches <- names(data)[normalize_names(names(data)) == normalize_names(column$name)]
    name <- c(intersect(column$name, matches), matches)[1] # An exact match takes precedence.
    if (is.na(name)) return(column)
    values <- data[[name]]
    expr <- as.symbol(name)
  } else {
    values <- column$values
    expr <- str2lang(column$name)
  }
  if (!is.factor(values)) return(column)
  outcome_levels <- setdiff(levels(values), missing_codes)
  if (length(outcome_levels) > 2) outcome_levels <- intersect(outcome_levels, as.character(values))
  if (length(outcome_levels) != 2) return(column)
  event_expr <- call("==", expr, outcome_levels[2])
  compute_column(rlang::new_quosure(event_expr, caller_env), data, missing_codes)
}
