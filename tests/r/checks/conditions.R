run_check("an error from Python has the package's classes and no traceback", {
  error <- expect_error(fdmean(study, "tagret"))
  expect_identical(class(error), c("fdmean_data_error", "fdmean_error", "error", "condition"))
  expect_names_values(conditionMessage(error), "'tagret'", "'target'")
  expect_no_match(conditionMessage(error), "Traceback|DataError|\\.py")
  expect_error(fd_load("absent.json"), "absent.json", class = "fdmean_file_error")
  expect_data_error(fd_rates("both", 3, 3), "invalid-argument", "design", "both")
})

run_check("an error message uses R's syntax and row numbers", {
  expect_data_error(predict(study_fit, 2), "time-out-of-range", "domain = c(first, last)")
  expect_data_error(fdmean(study, "target", domain = c(3, 1)), "invalid-domain", "c(3, 1)")
  restarting_ids <- transform(study, subject = subject %% 12)
  expect_data_error(fdmean(restarting_ids, "target"), "id-in-multiple-groups", "nested = TRUE")
  study$y[7] <- Inf
  message <- expect_data_error(fdmean(study, "target"), "infinite-value", "row 7")
  expect_match(message, "\\bNA\\b")
})

run_check("a label that resembles Python code is unchanged in messages", {
  label <- "nested=True or np.exp"
  expect_data_error(fdmean(study, label), "unknown-group", paste0("'", label, "'"))
  study$group[study$group == "s1"] <- "validate()"
  expect_names_values(summary(fdmean(study, "validate()"))$title, " validate()")
})

run_check("a fit warning has the package's classes and is signalled on every call", {
  fit <- fdmean(study, "target", domain = c(0, 3))
  for (repetition in 1:2) {
    expect_fit_warning(predict(fit, 3), "extrapolation", "confint()")
    expect_warning(predict(fit, 3), class = "fdmean_warning")
  }
  expect_length(suppressWarnings(predict(fit, 3)), 1)
})

run_check("an invalid argument of a method is a data error", {
  expect_data_error(predict(study_fit, times = 0.5), "unused-argument", "`times`")
  expect_data_error(confint(study_fit, simultaneous = NA), "invalid-flag", "`simultaneous`")
  expect_data_error(confint(study_fit, NA), "missing-time", "missing")
  expect_data_error(fd_windows(study_fit), "wrong-result-class", "fd_compare()", "fdmean_fit")
  expect_data_error(fd_peak(study), "wrong-result-class", "data.frame")
})

run_check("a transform that fails or is not vectorised is a data error", {
  expect_data_error(
    confint(study_fit, transform = function(y) stop("no way")), "callback-failed", "no way"
  )
  expect_data_error(
    confint(study_fit, transform = function(y) max(y, 0)), "callback-not-vectorized", "ectori"
  )
})

run_check("a local fit rejects confint, and fd_local_fits rejects another table", {
  fit <- fdmean(study, "target", method = "local")
  expect_data_error(confint(fit), "unsupported-by-method", 'method = "spline"')
  expect_data_error(fd_local_fits(fit, transform(study, y = -y)), "mismatched-rows")
})
