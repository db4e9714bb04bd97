# The stored call and formula of a result, and refitting with changed arguments.

#' @rdname fitted.fdmean_curve
#' @export
formula.fdmean_curve <- function(x, ...) {
  if (is.null(x$formula)) raise_no_call_error()
  stats::as.formula(str2lang(x$formula), parent.frame())
}

#' @rdname fitted.fdmean_curve
#' @export
getCall.fdmean_curve <- function(x, ...) if (!is.null(x$call)) str2lang(x$call)

#' @rdname fitted.fdmean_curve
#' @export
update.fdmean_curve <- function(object, formula., ..., evaluate = TRUE) {
  stored_call <- stats::getCall(object)
  if (is.null(stored_call)) raise_no_call_error()
  changes <- match.call(expand.dots = FALSE)$...
  if (sum(nzchar(names(changes))) < length(changes)) {
    raise_error("Every argument to change must be named.", code = "unnamed-argument")
  }
  call_elements <- as.list(stored_call)
  formula_roles <- c("y", "t", "subject", "covariates")
  has_changed_role <- any(names(changes) %in% formula_roles)
  if (!missing(formula.) || (has_changed_role && !is.null(call_elements$formula))) {
    terms <- parse_formula(stats::formula(object))
    if (!missing(formula.)) terms <- update_formula_terms(terms, stats::as.formula(formula.))
    call_elements[c(formula_roles, "formula")] <- NULL
    if (has_changed_role) { # A formula would conflict with that argument, so all become arguments.
      if (length(terms$covariates)) terms$covariates <- as.call(c(quote(c), terms$covariates))
      call_elements[names(terms)] <- terms
    } else {
      call_elements$formula <- build_formula(terms)
    }
  }
  call_elements[names(changes)] <- changes
  updated_call <- as.call(call_elements)
  if (evaluate) eval(updated_call, parent.frame()) else updated_call
}

# Applies update.formula() to the terms before the `|`. The subject is replaced separately.
update_formula_terms <- function(terms_by_role, new_formula) {
  subject <- terms_by_role$subject
  right_index <- length(new_formula)
  right_side <- new_formula[[right_index]]
  if (is_call_to(right_side, "|")) {
    if (!identical(right_side[[3]], quote(.))) subject <- right_side[[3]]
    new_formula[[right_index]] <- right_side[[2]]
  }
  terms_by_role$subject <- NULL
  updated_formula <- stats::update.formula(build_formula(terms_by_role), new_formula)
  c(parse_formula(updated_formula), list(subject = subject))
}

raise_no_call_error <- function() {
  raise_error(
    "This curve has no stored call or formula: it was derived, loaded, or created in Python or by ",
    "an older fdmean. Create it again with fdmean() or fd_compare().",
    code = "no-stored-call"
  )
}

# Converts `call` to text. do.call() and lapply() obscure the function, which is replaced by
# `function_symbol`. do.call() also inlines data frames, which are omitted.
deparse_call <- function(call, function_symbol) {
  elements <- as.list(call)
  if (is.function(elements[[1]]) || identical(elements[[1]], quote(FUN))) {
    elements[[1]] <- function_symbol
  }
  elements <- Filter(Negate(is.data.frame), elements)
  deparse_exactly(as.call(elements))
}
