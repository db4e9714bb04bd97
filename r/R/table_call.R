# The shared implementation of the exported functions that take a table.

# Calls the Python function `name` with the table and columns of the function that calls this one.
# `caller_env` is the environment of the user's call. Pass `arguments` as an unevaluated expression:
# an unnamed formula shifts the other arguments, so it is forced only after match_formula_call().
call_with_table <- function(name, arguments, caller_env) {
  frame <- parent.frame()
  definition <- sys.function(sys.parent())
  call <- match_formula_call(definition, sys.call(sys.parent()), frame, caller_env)
  data <- check_data_frame(if ("data" %in% names(call)) frame$data)
  columns <- resolve_columns(frame, data, names(call), caller_env)
  if (identical(arguments$family, "binomial")) {
    missing_codes <- get_missing_codes("y", frame$missing)
    columns$y <- lapply(columns$y, recode_binary_factor, data, missing_codes, caller_env)
  }
  recipes <- list()
  for (role in names(columns)) {
    for (column in filter_by_field(columns[[role]], "recipe")) {
      data <- set_column(data, column$name, column$values)
      recipes[[column$name]] <- c(column$recipe, list(part = role))
    }
  }
  column_names <- lapply(columns, get_column_names)
  table <- select_columns(data,
    requested_names = unlist(column_names),
    categorical_names = c(column_names$covariates, column_names$group),
    key_names = c(column_names$subject, column_names$t),
    nested = isTRUE(arguments$nested)
  )
  arguments <- convert_group_arguments(arguments, find_column(data, column_names$group))
  input <- list(data = table, missing = frame$missing, skip_checks = frame$skip_checks)
  result <- call_python(name, c(input, column_names, arguments))
  attach_call_metadata(result, call, columns, recipes, data)
}

get_column_names <- function(columns) unname(collect_field(columns, "name"))

# Replaces codes by value labels in the arguments that name groups.
convert_group_arguments <- function(arguments, group_column) {
  group_parameters <- c("target", "a", "b", "sources", "reference", "groups")
  parameters <- intersect(group_parameters, names(arguments))
  arguments[parameters] <- lapply(arguments[parameters], convert_codes_to_labels, group_column)
  arguments
}

# Stores what update(), formula(), fitted() and predictions for new rows need from the call.
attach_call_metadata <- function(result, call, columns, recipes, data) {
  if (inherits(result, "fdmean_fits")) { # Each fit stores the fdmean() call that reproduces it.
    call[[1]] <- if (is_call_to(call[[1]], "::")) quote(fdmean::fdmean) else quote(fdmean)
    result[] <- lapply(result, function(fit) {
      call$target <- fit$groups$group[1]
      attach_curve_metadata(fit, call, columns, recipes, data)
    })
  } else if (inherits(result, "fdmean_comparisons")) {
    result$recipes <- recipes
    result$comparisons <- lapply(result$comparisons, replace, "recipes", list(recipes))
  } else if (inherits(result, "fdmean_curve")) {
    result <- attach_curve_metadata(result, call, columns, recipes, data)
  }
  result
}

attach_curve_metadata <- function(curve, call, columns, recipes, data) {
  expressions <- lapply(columns, lapply, get_column_expression)
  terms_by_role <- list(
    y = expressions$y[[1]],
    t = expressions$t[[1]],
    subject = expressions$subject[[1]],
    covariates = expressions$covariates
  )
  function_symbol <- if (inherits(curve, "fdmean_fit")) quote(fdmean) else quote(fd_compare)
  curve$formula <- deparse1(build_formula(terms_by_role))
  curve$call <- deparse_call(call, function_symbol)
  curve[c("recipes", "response")] <- list(recipes, get_column_names(columns$y))
  has_explicit_row_names <- .row_names_info(data) > 0
  if (!is.null(curve$rows) && has_explicit_row_names) {
    curve$row_names <- attr(data, "row.names")[get_target_row_indices(curve)]
  }
  curve
}

get_column_expression <- function(column) {
  if (is.null(column$recipe)) as.symbol(column$name) else str2lang(column$name)
}
