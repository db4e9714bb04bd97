# Checks fd_setup(), and printing in a session that has no Python.
# Arguments: a mock Python that logs its calls, the checkout, and the output directory of the
# checks.

library(fdmean)
library(testthat)
arguments <- commandArgs(trailingOnly = TRUE)
mock_python <- arguments[1]
checkout <- normalizePath(arguments[2])
results_directory <- arguments[3]
call_log <- Sys.getenv("CALL_LOG")
source(file.path(checkout, "tests/r/helpers.R"))

read_last_call <- function() utils::tail(readLines(call_log), 1)

expect_setup_error(covid_curves(), "import-failed", "fdmean::fd_setup()")

# Stored results print without Python.
curves <- readRDS(file.path(results_directory, "saved-results.rds"))$curves
expect_printed_values(curves$fit, curves$fit$brief$title, "51 subjects", "lower", "?fd_setup")
expect_printed_values(curves$comparison, curves$comparison$brief$title, "europe", "p = ")
format_1_objects <- readRDS(file.path(checkout, "tests/results/fixtures/v1/objects.rds"))
expect_printed_values(format_1_objects$fit, "15 subjects")

# An invalid source is rejected before Python runs.
for (source in c("fdmean", "fdmean==0.1.0", "--pre", tempdir())) {
  expect_setup_error(fd_setup(source, mock_python), "invalid-source", "`source`")
}
expect_false(file.exists(call_log))
expect_setup_error(fd_setup(checkout, "absent-python"), "python-not-found", "3.11")

# A failed installation reports pip's output, and removes the environment.
expect_setup_error(
  fd_setup("file:///unreachable", mock_python), "setup-command-failed", "no such repository"
)
expect_false(dir.exists(file.path(tools::R_user_dir("fdmean"), "python")))

# The default source is the checkout from which the package was installed. Python runs without the
# system library directories.
library_path <- "/usr/lib/R/lib:/usr/lib/x86_64-linux-gnu:/opt/python/lib"
Sys.setenv(LD_LIBRARY_PATH = library_path)
expect_true(file.exists(fd_setup(python = mock_python)))
python_library_path <- readLines(paste0(call_log, "-libraries"))
expect_identical(python_library_path, "/usr/lib/R/lib:/opt/python/lib")
expect_identical(Sys.getenv("LD_LIBRARY_PATH"), library_path)
expect_true(endsWith(read_last_call(), paste0("|", checkout, "|")))

# Git sources are converted to pip's URLs.
fd_setup("git@example.invalid:lab/fdmean.git")
expect_names_values(read_last_call(), "--no-deps|git+ssh://git@example.invalid/lab/fdmean.git|")
description <- list(
  RemoteType = "xgit", RemoteUrl = "https://example.invalid/f.git", RemoteSha = "ab12"
)
fd_setup(fdmean:::find_package_source(description))
expect_names_values(read_last_call(), "|git+https://example.invalid/f.git@ab12|")

# No export masks a function of a common package.
packages <- c("base", "stats", "graphics", "utils", "mgcv", "ggplot2", "generics", "data.table")
other_exports <- unlist(lapply(packages, getNamespaceExports))
expect_length(intersect(getNamespaceExports("fdmean"), other_exports), 0)
