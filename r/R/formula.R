# The formula interface, y ~ time + covariates | subject.

# Moves an unnamed formula among the first two arguments to `frame$formula`, and shifts the later
# unnamed arguments to the preceding parameters. `frame` is the evaluation frame of `call`, and
# `definition` is its function. Returns `call` with every argument named.
match_formula_call <- function(definition, call, frame, caller_env) {
  call <- match.call(function(...) NULL, call, envir = caller_env) # Expands the caller's `...`.
  argument_names <- if (is.null(names(call))) character(length(call)) else names(call)
  unnamed_indices <- which(!nzchar(argument_names))[-1]
  parameters <- match_parameters(definition, call, unnamed_indices)
  has_formula <- function(parameter) {
    if (!parameter %in% column_roles) return(inherits(get(parameter, frame), "formula"))
    # A column argument may be a bare column name, so it cannot be evaluated.
    expr <- call[[unnamed_indices[match(parameter, parameters)]]]
    if (is.symbol(expr)) expr <- get0(as.character(expr), caller_env)
    is_call_to(expr, "~")
  }
  formula_index <- Position(has_formula, utils::head(parameters, 2))
  if (!is.na(formula_index) && !"formula" %in% names(call)) {
    shift_arguments(definition, frame, parameters[formula_index:length(parameters)])
    names(call) <- replace(argument_names, unnamed_indices[formula_index], "formula")
  }
  match.call(definition, call)
}

# Returns the parameters of `definition` to which R matches the elements `indices` of `call`.
match_parameters <- function(definition, call, indices) {
  call[-1] <- as.list(seq_along(call)[-1])
  index_by_parameter <- unlist(as.list(match.call(definition, call))[-1])
  names(index_by_parameter)[match(indices, index_by_parameter)]
}

# Assigns the first of `parameters` to `formula`, and each later one to its predecessor, in `frame`.
# The last parameter is reset to its default.
shift_arguments <- function(definition, frame, parameters) {
  values <- lapply(parameters, get, frame)
  names(values) <- c("formula", utils::head(parameters, -1))
  list2env(values, frame)
  last_parameter <- parameters[length(parameters)]
  default <- formals(definition)[last_parameter]
  if (!nzchar(deparse1(default[[1]]))) {
    raise_error("Argument `", last_parameter, "` is missing.", code = "missing-argument")
  }
  frame[[last_parameter]] <- eval(default[[1]])
}

# Returns the expressions by role: `y`, `t` and, if present, `subject` and a list of `covariates`.
parse_formula <- function(formula) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    raise_formula_error("has no left-hand side")
  }
  right_side <- formula[[3]]
  terms_by_role <- list(y = formula[[2]])
  if (is_call_to(right_side, "|")) {
    terms_by_role$subject <- right_side[[3]]
    right_side <- right_side[[2]]
  }
  terms <- split_sum(right_side)
  for (term in c(terms, terms_by_role$subject)) check_formula_term(term)
  if (is_call_to(terms_by_role$y, "cbind")) {
    raise_formula_error(
      "contains cbind()", "Pass the successes as y, and the trials as `exposure`."
    )
  }
  c(terms_by_role, list(t = terms[[1]]), if (length(terms) > 1) list(covariates = terms[-1]))
}

split_sum <- function(expr) {
  if (is_call_to(expr, "(")) return(split_sum(expr[[2]]))
  if (!is_call_to(expr, "+")) return(list(expr))
  do.call(c, lapply(as.list(expr)[-1], split_sum))
}

# Rejects the formula syntax of other models, which would otherwise be evaluated as arithmetic.
check_formula_term <- function(term) {
  problem <- paste0("contains `", deparse1(term), "`")
  if (is_call_to(term, "(")) check_formula_term(term[[2]])
  if (is_call_to(term, c("*", ":", "/", "^", "-", "+", "%in%"))) {
    raise_formula_error(
      problem, "Each group in `group` has its own curve. For arithmetic, use I()."
    )
  }
  if (is_call_to(term, "offset")) {
    raise_formula_error(problem, "Pass the offset, without the log, as `exposure`.")
  }
  if (is_call_to(term, c("|", "||", "s", "te")) || is.numeric(term) || identical(term, quote(.))) {
    raise_formula_error(
      problem, "The curve is always smooth, and each subject always has its own level."
    )
  }
}

raise_formula_error <- function(problem, hint = NULL) {
  sentences <- c(
    paste0("The formula ", problem, "."), "Write it as y ~ time + covariates | subject.", hint
  )
  raise_error(paste(sentences, collapse = " "), code = "invalid-formula")
}

is_call_to <- function(expr, function_names) {
  is.call(expr) && is.symbol(expr[[1]]) && as.character(expr[[1]]) %in% function_names
}

# The inverse of parse_formula(). Returns an unevaluated call to `~`.
build_formula <- function(terms_by_role) {
  terms <- lapply(c(terms_by_role$t, terms_by_role$covariates), protect_operator)
  right_side <- Reduce(function(left, right) call("+", left, right), terms)
  if (!is.null(terms_by_role$subject)) {
    right_side <- call("|", right_side, protect_operator(terms_by_role$subject))
  }
  call("~", terms_by_role$y, right_side)
}

# Wraps a call to an operator in I(), so that it is not parsed as formula syntax.
protect_operator <- function(expr) {
  is_operator_call <- is.call(expr) && make.names(expr[[1]])[1] != expr[[1]]
  if (is_operator_call) call("I", expr) else expr
}
