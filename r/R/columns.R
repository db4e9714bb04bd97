# Resolution of the columns that are given as strings, bare names, expressions or a formula.
#
# A resolved column is a list with a `name`. One that is not in the table also has its `values` and
# a `recipe`: see expressions.R. A role is the argument that a column is given for.

column_roles <- c("subject", "group", "t", "y", "exposure", "weights", "cluster", "covariates")

# Returns a list of resolved columns for each role of the call whose evaluation frame is `frame`.
resolve_columns <- function(frame, data, supplied_names, caller_env) {
  formula_terms <- if (!is.null(frame$formula)) parse_formula(frame$formula)
  repeated_roles <- intersect(names(formula_terms), supplied_names)
  if (length(repeated_roles)) {
    raise_error(
      "The formula already gives `", repeated_roles[1], "`. Remove that argument.",
      code = "formula-conflict"
    )
  }
  if (!all(names(formula_terms) %in% names(frame))) {
    raise_error(
      "This function takes no covariates. Remove them from the formula.",
      code = "invalid-formula"
    )
  }
  resolve_role <- function(role) {
    missing_codes <- if (role %in% c("y", "t")) get_missing_codes(role, frame$missing)
    if (!role %in% names(formula_terms)) {
      return(resolve_argument(role, frame, data, caller_env, missing_codes))
    }
    terms <- c(formula_terms[[role]])
    do.call(c, lapply(terms, resolve_formula_term, frame$formula, role, data, missing_codes))
  }
  roles <- intersect(column_roles, names(frame))
  lapply(stats::setNames(nm = roles), resolve_role)
}

# `missing` is either the codes of all roles, or a list of codes that is named by role.
get_missing_codes <- function(role, missing) {
  missing_codes <- if (is.null(names(missing))) missing else missing[names(missing) == role]
  unname(unlist(missing_codes))
}

# Returns the columns given as the argument `role` of the call whose evaluation frame is `frame`.
resolve_argument <- function(role, frame, data, caller_env, missing_codes) {
  expr <- eval(call("substitute", as.name(role)), frame)
  get_value <- function() get(role, frame)
  get_quosure <- function() eval(bquote(rlang::enquo(.(as.name(role)))), frame)
  resolve_expression(expr, get_value, get_quosure, role, data, caller_env, missing_codes)
}

# As in lm(), a column takes precedence over a variable of the same name in a formula.
resolve_formula_term <- function(term, formula, role, data, missing_codes) {
  if (is.symbol(term) && as.character(term) %in% names(data)) {
    return(as_named_columns(as.character(term)))
  }
  resolve_in_environment(term, environment(formula), role, data, missing_codes)
}

resolve_in_environment <- function(expr, env, role, data, missing_codes) {
  get_value <- function() eval(expr, env)
  get_quosure <- function() eval(bquote(rlang::quo(.(expr))), env)
  resolve_expression(expr, get_value, get_quosure, role, data, env, missing_codes)
}

# `expr` is an unevaluated argument. `get_value()` evaluates it, and `get_quosure()` captures it.
resolve_expression <- function(expr, get_value, get_quosure, role, data, env, missing_codes) {
  if (role == "covariates" && is_call_to(expr, "c")) {
    elements <- unname(as.list(expr)[-1])
    return(do.call(c, lapply(elements, resolve_in_environment, env, role, data, missing_codes)))
  }
  if (is.symbol(expr)) return(resolve_symbol(as.character(expr), get_value, data, env))
  if (is.call(expr)) {
    quosure <- get_quosure() # Before get_value(): a forced promise has no environment.
    injected_expr <- rlang::quo_get_expr(quosure)
    if (!identical(injected_expr, expr)) { # `expr` contains {{ }} or !!.
      if (!is.call(injected_expr) || is_call_to(injected_expr, "c")) {
        injected_env <- rlang::quo_get_env(quosure)
        return(resolve_in_environment(injected_expr, injected_env, role, data, missing_codes))
      }
      get_value <- function() rlang::eval_tidy(quosure)
    }
  }
  value <- get_value_or_error(get_value)
  if (is.null(value) || is_column_names(value, role, data)) return(as_named_columns(value))
  if (is.call(expr)) return(list(compute_column(quosure, data, missing_codes)))
  raise_error(
    "`", role, "` must be the name of a column, or an expression such as log(weight).",
    code = "invalid-column"
  )
}

# A symbol is a column's name, a variable that holds names, or a vector with one value per row.
resolve_symbol <- function(symbol_name, get_value, data, env) {
  column_names <- get_symbol_column_names(symbol_name, get_value, names(data), env)
  is_external <- length(column_names) && nrow(data) > 1 &&
    !any(normalize_names(column_names) %in% normalize_names(names(data)))
  if (is_external) {
    values <- get_value_or_error(get_value)
    if (is_column_vector(values, data)) {
      return(list(list(name = symbol_name, values = values, recipe = list())))
    }
  }
  as_named_columns(column_names)
}

get_value_or_error <- function(get_value) {
  tryCatch(suppressWarnings(get_value()), error = identity)
}

as_named_columns <- function(column_names) {
  lapply(unname(column_names), function(name) list(name = name))
}

# Whether `value` holds names of columns rather than the values of one column.
is_column_names <- function(value, role, data) {
  allows_multiple <- role == "covariates" &&
    (!is_column_vector(value, data) || all(value %in% names(data)))
  is.character(value) && !anyNA(value) && (length(value) == 1 || allows_multiple)
}

# A variable that holds column names takes precedence over a column of the variable's name. In
# function(d, y) fdmean(d, y = y), the column "y" must not override the caller's choice.
get_symbol_column_names <- function(symbol_name, get_value, table_names, caller_env) {
  value <- get_value_or_error(get_value)
  defining_frame <- find_defining_frame(symbol_name, caller_env)
  is_column_name <- symbol_name %in% table_names
  if (is.character(value) && length(value) && all(value %in% table_names)) return(value)
  if (is.null(value) || (is.character(value) && length(value) <= 1)) {
    return(if (is.null(defining_frame) && is_column_name) symbol_name else value)
  }
  if (is.character(value) && !is_column_name) return(value)
  if (is.null(defining_frame)) return(symbol_name)
  get_forwarded_name(symbol_name, value, table_names, defining_frame)
}

# An argument of the calling function may itself have been passed as a bare column name.
get_forwarded_name <- function(symbol_name, value, table_names, defining_frame) {
  expr <- eval(call("substitute", as.name(symbol_name)), defining_frame)
  if (is.call(expr) && inherits(value, "error")) {
    raise_error(conditionMessage(value), code = "expression-failed")
  }
  if (!is.symbol(expr) || !nzchar(as.character(expr))) return(symbol_name)
  forwarded_name <- as.character(expr)
  is_forwarded <- forwarded_name %in% table_names || inherits(value, c("error", "function"))
  if (is_forwarded) forwarded_name else symbol_name
}

# Returns the function frame that defines the variable `name`, or NULL if no function defines it.
find_defining_frame <- function(name, frame) {
  top_level_env <- topenv(frame)
  while (!identical(frame, top_level_env) && !identical(frame, emptyenv())) {
    if (exists(name, frame, inherits = FALSE)) return(frame)
    frame <- parent.env(frame)
  }
  NULL
}
