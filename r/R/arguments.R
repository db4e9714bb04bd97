# Validation and conversion of arguments. Each check_*() of one value returns that value.

# Python would convert NA, or the string "FALSE", to True.
check_flag <- function(value) {
  if (isTRUE(value) || isFALSE(value)) return(value)
  raise_error("`", substitute(value), "` must be TRUE or FALSE.", code = "invalid-flag")
}

check_data_frame <- function(data) {
  if (is.data.frame(data)) return(data)
  raise_error(
    "The table must be a data frame, but its class is ", class(data)[1], ".",
    code = "not-a-data-frame"
  )
}

# `kinds` are the accepted classes, without the prefix "fdmean_".
check_result_class <- function(result, kinds) {
  if (inherits(result, paste0("fdmean_", kinds))) return(result)
  descriptions <- c(
    curve = "a fit, a comparison or a curve derived from one",
    components = "the result of fd_components()",
    comparisons = "the result of fd_compare_all()",
    fit = "a fit from fdmean()",
    comparison = "a comparison from fd_compare()"
  )
  expected <- paste(descriptions[kinds], collapse = " or ")
  raise_error(
    "The first argument must be ", expected, ", but its class is ", class(result)[1], ".",
    code = "wrong-result-class"
  )
}

# A generic's `...` would otherwise ignore a misspelled argument.
check_dots_empty <- function(...) {
  if (!...length()) return(invisible())
  first_name <- c(...names(), "")[1]
  quoted_name <- if (isTRUE(nzchar(first_name))) paste0(" `", first_name, "`")
  raise_error("Unused argument", quoted_name, ".", code = "unused-argument")
}

# Returns the options that fits and comparisons share, from the evaluation frame of the call.
collect_estimation_options <- function(frame) {
  method <- frame$method
  nested <- frame$nested
  progress <- frame$progress
  if (!is.character(method) && !inherits(method, "fdmean_method")) {
    raise_error(
      '`method` must be "spline", "visits", "local", fd_spline(), fd_by_visit() or fd_local().',
      code = "invalid-method"
    )
  }
  sources <- split_sources(frame$sources)
  options <- list(
    nested = check_flag(nested),
    method = method,
    domain = frame$domain,
    baseline = frame$baseline,
    seed = frame$seed,
    family = get_family_name(frame$family),
    progress = if (!is.null(progress)) check_flag(progress)
  )
  c(sources, options)
}

# As in glm(), `family` may be a name, a function or a family object. A quasi family maps to its
# parent, because the standard errors do not assume a dispersion.
get_family_name <- function(family) {
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) return(family)
  supported_families <- c(
    gaussian.identity = "gaussian", binomial.logit = "binomial", poisson.log = "poisson"
  )
  distribution <- sub("^quasi", "", family$family)
  name <- supported_families[paste(distribution, family$link, sep = ".")]
  if (!is.na(name)) return(unname(name))
  raise_error(
    "The ", family$family, " family with a ", family$link, " link is not supported. `family` must ",
    'be "auto", "gaussian", "binomial" (logit), "poisson" (log) or "positive" (log).',
    code = "unsupported-family"
  )
}
