# Times the calls of calls.py from R, and prints the minimum seconds of each.
# Arguments: a library directory that holds fdmean and table.csv; the number of runs; "wall" for
# elapsed time, or anything else for CPU time; the names of the calls.
arguments <- commandArgs(trailingOnly = TRUE)
library_directory <- arguments[1]
run_count <- as.integer(arguments[2])
uses_wall_time <- arguments[3] == "wall"
call_names <- arguments[-(1:3)]

library(fdmean, lib.loc = library_directory)
study <- read.csv(file.path(library_directory, "table.csv"))
subject_rows <- study[study$subject < 30, ]
path <- file.path(library_directory, "fit.json")

draw_png <- function(result) {
  png(file.path(library_directory, "plot.png"))
  on.exit(dev.off())
  plot(result)
}

# A new seed gives a new result, so no call reuses the cache of an earlier one.
fit_study <- function(...) fdmean(study, "a", seed = sample(1e6, 1), ...)
compare_groups <- function(...) fd_compare(study, "a", "b", seed = sample(1e6, 1), ...)

table_calls <- alist(
  "describe" = fd_describe(study),
  "fit" = fit_study(),
  "fit, binary" = fit_study(y = "event"),
  "fit, counts" = fit_study(y = "count", family = "poisson"),
  "fit, covariates" = fit_study(covariates = c("age", "sex")),
  "fit, from a chart" = fit_study(
    sources = fd_reference(data.frame(t = 0:24, y = 20 - sqrt(0:24)))
  ),
  "fit, local" = fit_study(method = "local"),
  "fit_all" = fd_fit_all(study),
  "compare" = compare_groups(),
  "compare, baseline" = compare_groups(baseline = 0),
  "compare, cluster" = compare_groups(cluster = "site"),
  "compare, paired" = compare_groups(subject = "pair", paired = TRUE),
  "compare, visits" = compare_groups(baseline = 0, method = "visits"),
  "compare, visits, binary" = compare_groups(y = "event", method = "visits"),
  "compare_all" = fd_compare_all(study),
  "plot of the table" = draw_png(fd_trajectories(study))
)
fit_calls <- alist(
  "band" = confint(result),
  "band, simultaneous" = confint(result, simultaneous = TRUE),
  "summary" = summary(result),
  "visits" = fd_visits(result),
  "derivative, change, area" = list(
    confint(fd_derivative(result)), fd_change(result, 0, 12), fd_area(result, 0, 12)
  ),
  "peak, crossing" = list(fd_peak(result), fd_crossing(result, 18)),
  "fitted, residuals" = list(fitted(result), residuals(result)),
  "predict_subjects, 30" = fd_predict_subjects(result, subject_rows),
  "components, 30 scores" = fd_scores(fd_components(result), subject_rows),
  "validate" = fd_validate(result),
  "plan, 24 designs" = fd_plan(result, c(20, 50, 100), c(2, 4, 8, 16)),
  "plot" = draw_png(result),
  "save, load" = list(fd_save(result, path), fd_load(path))
)
comparison_calls <- alist(
  "tests, windows" = list(fd_tests(result), fd_windows(result)),
  "summary of a comparison" = summary(result),
  "power" = fd_plan(result, c(20, 50, 100), difference = 1)
)

time_call <- function(name) {
  result <- NULL
  if (name %in% names(fit_calls)) result <- fit_study()
  if (name %in% names(comparison_calls)) result <- compare_groups()
  call <- c(table_calls, fit_calls, comparison_calls)[[name]]
  timing <- system.time(eval(call, list(result = result)), gcFirst = FALSE)
  if (uses_wall_time) timing[["elapsed"]] else timing[["user.self"]] + timing[["sys.self"]]
}

for (name in call_names) {
  seconds <- suppressWarnings(replicate(run_count, time_call(name)))
  cat(min(seconds), "\n")
}
