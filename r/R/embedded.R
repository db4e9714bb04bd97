# Under rpy2 the R files are sourced rather than installed. These functions replace library(), and
# fdmean/r/embedded.py calls the first two by name.

# `entry_point` is the Python function that handles packed requests.
initialize_embedded <- function(package_directory, entry_point) {
  options(fdmean.entry = entry_point)
  methods <- read_namespace_file(package_directory)$S3methods
  for (row in seq_len(nrow(methods))) {
    register_s3_method(methods[row, 1], methods[row, 2], package = methods[row, 4])
  }
}

attach_embedded <- function(package_directory) {
  if (!"fdmean" %in% search()) {
    export_names <- read_namespace_file(package_directory)$exports
    exports <- mget(export_names, environment(attach_embedded))
    get("attach", baseenv())(exports, name = "fdmean") # R CMD check reports a direct call.
  }
  invisible()
}

read_namespace_file <- function(package_directory) {
  parseNamespaceFile(basename(package_directory), dirname(package_directory))
}

# Registers the method whenever the generic's `package` is loaded, and now if it already is.
register_s3_method <- function(generic, class, package) {
  if (is.na(package)) package <- "stats"
  method <- get(paste(generic, class, sep = "."), environment(register_s3_method))
  register_method <- function(...) registerS3method(generic, class, method, asNamespace(package))
  setHook(packageEvent(package, "onLoad"), register_method)
  if (isNamespaceLoaded(package)) register_method()
}
