# Creation of the Python environment. fdmean is not on PyPI, so it is never installed by name.

is_checkout <- function(path) {
  all(file.exists(file.path(path, c("setup.cfg", "fdmean/r/entry.py"))))
}

# R evaluates this once, during installation, with the package directory as the working directory.
installation_checkout <- if (is_checkout("..")) normalizePath("..")

#' Build the Python Environment
#'
#' Creates a virtual environment under `tools::R_user_dir("fdmean")`, and installs the Python
#' package and its dependencies there. Run it once, and again after updating this package.
#'
#' Later R sessions find the environment automatically. If you choose another Python for
#' \pkg{reticulate}, for example with \env{RETICULATE_PYTHON}, it takes precedence and must have
#' fdmean installed.
#'
#' @param source The directory of a checkout of fdmean, or its git URL, which may end in `@` and a
#'   tag or commit. The default is the checkout or repository from which this package was installed.
#'   A package name is an error, because fdmean is not on PyPI.
#' @param python The path of Python 3.11 or later. If it is given, the environment is created again
#'   with that Python. The default is the first suitable Python on the \env{PATH}.
#'
#' @return The path of the environment's Python, invisibly.
#'
#' @examples
#' # A package name is an error, and nothing is installed.
#' try(fd_setup("fdmean"))
#'
#' \dontrun{
#' fd_setup("~/src/fdmean")
#' }
#' @export
fd_setup <- function(source = NULL, python = NULL) {
  if (is.null(source)) source <- find_package_source()
  requirement <- as_pip_requirement(source)
  library_path <- Sys.getenv("LD_LIBRARY_PATH")
  if (nzchar(library_path)) {
    Sys.setenv(LD_LIBRARY_PATH = remove_system_directories(library_path))
    on.exit(Sys.setenv(LD_LIBRARY_PATH = library_path))
  }
  venv_python <- get_venv_python()
  is_new_venv <- !file.exists(venv_python) || !is.null(python)
  if (is_new_venv) {
    message("Creating a Python environment in ", get_venv_directory())
    venv_arguments <- c("-m", "venv", "--clear", get_venv_directory())
    run_setup_command(find_base_python(python), venv_arguments, remove_on_failure = TRUE)
  }
  message("Installing fdmean and its dependencies")
  pip_arguments <- c("-m", "pip", "install", "--quiet", "--disable-pip-version-check")
  run_setup_command(venv_python, c(pip_arguments, requirement), remove_on_failure = is_new_venv)
  if (!is_new_venv) { # pip skips a git source whose version number is already installed.
    run_setup_command(venv_python, c(pip_arguments, "--force-reinstall", "--no-deps", requirement))
  }
  message("fdmean is ready.", if (reticulate::py_available()) " Restart R to use it.")
  invisible(venv_python)
}

# R puts the system directories first in LD_LIBRARY_PATH, so a Python from pyenv would load the
# system's libpython instead of its own. The loader still searches the removed directories last.
remove_system_directories <- function(library_path) {
  directories <- strsplit(library_path, ":", fixed = TRUE)[[1]]
  is_system <- grepl("^(/usr)?/lib(64|/[^/]+-linux-[^/]+)?/*$", directories)
  paste(directories[!is_system], collapse = ":")
}

get_venv_directory <- function() file.path(tools::R_user_dir("fdmean", "data"), "python")

get_venv_python <- function() {
  executable <- if (.Platform$OS.type == "windows") "Scripts/python.exe" else "bin/python"
  file.path(get_venv_directory(), executable)
}

# Returns the git URL or checkout from which this package was installed, or NULL if it is unknown.
# remotes and pak record it in the Remote* fields of `description`.
find_package_source <- function(description = read_package_description()) {
  get_field <- function(name) if (is.list(description)) description[[paste0("Remote", name)]]
  remote_type <- c(get_field("Type"), "")[1]
  if (remote_type %in% c("git", "git2r", "xgit")) {
    return(paste0(get_field("Url"), "@", get_field("Sha")))
  }
  if (remote_type %in% c("github", "gitlab")) {
    api_host <- sub("^https://", "", get_field("Host"))
    host <- sub("^api\\.|/api/v3$", "", api_host)
    repository <- paste0(get_field("Username"), "/", get_field("Repo"))
    return(paste0("https://", host, "/", repository, "@", get_field("Sha")))
  }
  local_checkout <- if (remote_type == "local") dirname(c(get_field("Url"), ".")[1])
  Find(is_checkout, c(local_checkout, installation_checkout))
}

# Returns NA if the package is not installed, as under rpy2.
read_package_description <- function() suppressWarnings(utils::packageDescription("fdmean"))

as_pip_requirement <- function(source) {
  if (rlang::is_string(source)) {
    # pip cannot mistake an absolute path for a package name.
    if (is_checkout(source)) return(normalizePath(source))
    url <- sub("^git\\+", "", source)
    url <- sub("^([[:alnum:]_.]+@[^:/]+):", "ssh://\\1/", url) # From the form user@host:path.
    if (grepl("^(https?|ssh|git|file)://", url)) return(paste0("git+", url))
  }
  raise_error(
    "`source` must be the directory of a checkout of fdmean (which contains setup.cfg) or its git ",
    "URL. fdmean is not on PyPI, so it cannot be installed by name.",
    kind = "setup_error", code = "invalid-source"
  )
}

# Returns the path of `python`, or of the first Python on the PATH, that is version 3.11 or later.
find_base_python <- function(python) {
  candidates <- if (is.null(python)) c("python3", "python", paste0("python3.", 14:11)) else python
  version_test <- c("-c", shQuote("import sys; sys.exit(sys.version_info < (3, 11))"))
  is_supported <- function(path) {
    nzchar(path) && system2(path, version_test, stdout = FALSE, stderr = FALSE) == 0
  }
  path <- Find(is_supported, Sys.which(path.expand(candidates)))
  if (is.null(path)) {
    raise_error(
      "No Python 3.11 or later was found. Install one, with reticulate::install_python() for ",
      "instance, and run fd_setup() again with its path as `python`.",
      kind = "setup_error", code = "python-not-found"
    )
  }
  path
}

# `remove_on_failure` deletes the incomplete environment, so that later sessions do not use it.
run_setup_command <- function(program, arguments, remove_on_failure = FALSE) {
  output <- suppressWarnings(system2(program, shQuote(arguments), stdout = TRUE, stderr = TRUE))
  if (!is.null(attr(output, "status"))) {
    if (remove_on_failure) unlink(get_venv_directory(), recursive = TRUE)
    last_lines <- paste(utils::tail(output, 15), collapse = "\n")
    raise_error(
      "Setting up Python failed:\n", last_lines,
      kind = "setup_error", code = "setup-command-failed"
    )
  }
}
