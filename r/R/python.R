# Calls to Python. Every request goes through call_python().

protocol_version <- 3L # Must equal the version in fdmean/r/entry.py.

# Holds Python's `entry_point`, and the `cached` result that was sent to Python last.
session_state <- new.env()

# The Python methods that a result of fd_compare_all() supports.
comparisons_methods <- c(
  "comparisons_plot_spec", "band", "effects", "save", "summary", "tests", "visits", "windows"
)

# Calls the Python function `name` or, given a `curve`, its method. Python's warnings and error are
# signalled as R conditions.
call_python <- function(name, arguments = list(), curve = NULL) {
  request <- list(protocol = protocol_version, name = name, arguments = arguments, curve = curve)
  packed_request <- pack_value(request)
  entry_point <- get_entry_point()
  response <- lapply(entry_point(packed_request), unpack_value)
  names(response) <- c("value", "error", "warnings")
  for (fields in response$warnings) {
    warning(new_condition(fields$message, fields$kind, "warning", fields$code))
  }
  error <- response$error
  if (!is.null(error)) raise_error(error$message, kind = error$kind, code = error$code)
  response$value
}

# Calls `.method` of the Python object that `.result` represents. The leading dots prevent partial
# matching with the names in `...`.
call_method <- function(.result, .method, ...) {
  is_comparisons_method <- inherits(.result, "fdmean_comparisons") &&
    .method %in% comparisons_methods
  if (!is_comparisons_method) check_result_class(.result, "curve")
  arguments <- list(...)
  saved <- list(state = .result$state, rows = .result$rows)
  send_request <- function(...) {
    token <- session_state$cached$token
    curve <- list(token = token, steps = .result$steps, time_class = .result$time$style, ...)
    call_python(.method, arguments, curve)
  }
  send_with_state <- function(...) {
    session_state$cached <- list(saved = saved, token = basename(tempfile()))
    send_request(saved = saved)
  }
  # Python caches the last result, so a token can replace its state. identical() takes constant time
  # for vectors that share memory.
  if (!identical(saved, session_state$cached$saved)) return(send_with_state())
  tryCatch(send_request(), fdmean_not_cached = send_with_state)
}

get_entry_point <- function() {
  embedded_entry_point <- getOption("fdmean.entry") # Set under rpy2: see embedded.R.
  if (!is.null(embedded_entry_point)) return(embedded_entry_point)
  if (is.null(session_state$entry_point)) session_state$entry_point <- import_entry_point()
  session_state$entry_point
}

import_entry_point <- function() {
  if (!reticulate::py_available()) {
    venv_python <- get_venv_python()
    if (file.exists(venv_python)) reticulate::use_python(venv_python, required = FALSE)
    # By default, reticulate would download a Python that does not have fdmean.
    variables <- c(RETICULATE_USE_MANAGED_VENV = "no", RETICULATE_MINICONDA_ENABLED = "FALSE")
    unset_variables <- variables[!nzchar(Sys.getenv(names(variables)))]
    if (length(unset_variables)) do.call(Sys.setenv, as.list(unset_variables))
    on.exit(Sys.unsetenv(names(unset_variables)))
  }
  tryCatch(reticulate::import("fdmean.r.entry")$call, error = raise_import_error)
}

raise_import_error <- function(error) {
  location <- if (reticulate::py_available()) paste0(" in ", reticulate::py_config()$python)
  venv_python <- get_venv_python()
  hint <- if (file.exists(venv_python)) {
    paste0(
      "To use the environment that fd_setup() built, restart R and first run ",
      "Sys.setenv(RETICULATE_PYTHON = ", deparse(venv_python), "). To repair it, run fd_setup()."
    )
  } else {
    source_argument <- if (is.null(find_package_source())) '"path or git URL of fdmean"'
    paste0("Run fdmean::fd_setup(", source_argument, ") once, and then restart R.")
  }
  cause <- sub("\n.*", "", conditionMessage(error))
  raise_error(
    "fdmean's Python package could not be loaded", location, ".\n", hint, "\nThe cause: ", cause,
    kind = "setup_error", code = "import-failed"
  )
}
