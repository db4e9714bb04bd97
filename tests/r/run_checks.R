# Runs the files in checks/. Each check writes "passed", or its error message, to NAME.outcome.

if (!"fdmean" %in% search()) library(fdmean)
library(testthat)
options(warn = 2) # An unexpected warning fails the check.
grDevices::pdf(NULL)

test_directory <- Sys.getenv("R_TEST_DIRECTORY")
source(file.path(test_directory, "helpers.R"))

record_outcome <- function(name, expr) {
  outcome <- tryCatch(
    {
      force(expr)
      "passed"
    },
    error = conditionMessage
  )
  writeLines(outcome, paste0(name, ".outcome"))
}

run_check <- function(name, expr) {
  record_outcome(name, eval(substitute(expr), new.env(parent = globalenv())))
}

# Writes NAME.csv for test_r_numbers.py, at full precision and with times as R's underlying numbers.
export_table <- function(name, table) {
  format_column <- function(column) {
    if (is.double(column)) sprintf("%.17g", as.numeric(column)) else column
  }
  record_outcome(name, {
    formatted_table <- list2DF(lapply(table, format_column))
    utils::write.csv(formatted_table, paste0(name, ".csv"), row.names = FALSE)
  })
}

# Tables and results that the checks share.
covid <- covid_curves()
pbc <- pbc_curves()
study <- fd_simulate(n_t = 12, m_t = 6, n_s = 20, m_s = 8)
covid_fit <- fdmean(covid, target = "us-states")
covid_comparison <- fd_compare(covid, "us-states", "europe")
study_fit <- fdmean(study, "target")
study_times <- c(0.2, 0.5, 0.8)

expect_same_curve <- function(fit, expected_fit = study_fit) {
  expect_equal(predict(fit, study_times), predict(expected_fit, study_times), tolerance = 1e-10)
}

for (path in dir(file.path(test_directory, "checks"), full.names = TRUE)) source(path)
