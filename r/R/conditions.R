# Classed errors and warnings.

# `type` is "error" or "warning", `kind` is its subclass, and `code` identifies the cause.
new_condition <- function(message, kind, type, code = NULL) {
  package_classes <- unique(paste0("fdmean_", c(kind, type)))
  fields <- list(message = message, call = NULL, code = code)
  structure(fields, class = c(package_classes, type, "condition"))
}

# The arguments in `...` are concatenated to form the message.
raise_error <- function(..., kind = "data_error", code = NULL) {
  stop(new_condition(paste0(...), kind, "error", code))
}
