run_check("the hint for dose rows removes them", {
  observations <- transform(study[study$group == "target", ], Evid = NA)
  doses <- transform(observations[1:20, ], t = t / 2, y = 0, Evid = 1)
  records <- rbind(observations, doses)
  message <- expect_data_error(fdmean(records), "dose-rows", "'Evid'", "20")
  filtered <- apply_hint(message, "data <- data\\[", records)
  expect_equal(predict(fdmean(filtered), 0.5), predict(fdmean(observations), 0.5))
})

run_check("the hints for rows that end at an event give the cumulative risk and the hazard", {
  set.seed(1)
  visits <- expand.grid(t = seq(0, 168, by = 28), subject = 1:1500)
  event_times <- stats::rexp(1500, 1 / 140)[visits$subject]
  visits$y <- as.numeric(event_times <= visits$t)
  at_risk <- visits[event_times > visits$t - 28, ]
  message <- expect_data_error(fdmean(at_risk), "terminal-events")
  cumulative <- apply_hint(message, "\\w+ <- merge\\(", at_risk)
  expect_equal(cumulative$y[order(cumulative$subject, cumulative$t)], visits$y)
  hazard_table <- apply_hint(message, "data\\[\\['subject'\\]\\] <- ", at_risk)
  hazard <- predict(fdmean(hazard_table), 112)
  expect_lt(abs(hazard - (1 - exp(-0.2))), 0.04)
})

run_check("the hint for ids that restart in each site separates the subjects", {
  set.seed(1)
  sites <- expand.grid(t = 1:4, subject = 1:20, Centre = c("north", "south", "west"))
  sites$t <- sites$t + stats::runif(240)
  sites$y <- rep(stats::rnorm(60, sd = 3), each = 4) + stats::rnorm(240)
  message <- expect_data_error(fdmean(sites), "restarting-ids", "'Centre'")
  joined <- apply_hint(message, "data\\[\\['subject'\\]\\] <- ", sites)
  expect_equal(fd_describe(joined)$subjects, 60)

  names(sites)[3] <- "ward"
  sites$group <- rep(sample(c("a", "b"), 60, replace = TRUE), each = 4)
  expect_data_error(fd_describe(sites, nested = TRUE), "restarting-ids", "'ward'")
})

run_check("the error for mixed outcomes names the column that distinguishes them", {
  diastolic <- cbind(study, PARAMCD = "DIABP")
  systolic <- cbind(transform(study, y = y + 50), PARAMCD = "SYSBP")
  stacked <- rbind(diastolic, systolic)
  expect_data_error(
    fdmean(stacked, "target"), "stacked-outcomes", "'PARAMCD'", "'DIABP'", "'SYSBP'"
  )
  expect_same_curve(fdmean(diastolic, "target"))
  expect_identical(fd_describe(rbind(study, study))$replicates, fd_describe(study)$rows)
})

run_check("mixed outcomes are detected when some rows are duplicated", {
  set.seed(1)
  stacked <- rbind(transform(study, param = "low"), transform(study, param = "high", y = y + 50))
  copy_counts <- 1 + (stats::runif(nrow(stacked)) < 0.4)
  stacked <- stacked[rep(seq_len(nrow(stacked)), copy_counts), ]
  expect_data_error(fdmean(stacked, "target"), "stacked-outcomes", "'param'")
})

run_check("the hint for a sentinel value declares it as missing in every function", {
  coded <- study
  coded$y[2:7] <- 999
  message <- expect_data_error(fdmean(coded, "target"), "missing-codes", "missing = numeric()")
  missing_codes <- evaluate_hint(message, "missing = (c|list)\\(")
  fit <- fdmean(coded, "target", missing = missing_codes)
  expect_same_curve(fit, fdmean(study[-(2:7), ], "target"))
  expect_identical(
    fd_predict_subjects(fit, coded[1:6, ], 0.5), fd_predict_subjects(fit, coded[1, ], 0.5)
  )
  expect_identical(fd_compare(coded, "target", "s1", missing = 999)$groups$dropped, c(6L, 0L))
  expect_identical(sum(fd_describe(coded, missing = list(y = 999))$dropped), 6L)
  expect_lt(max(fd_trajectories(coded, missing = 999)$trajectories$y, na.rm = TRUE), 999)
  expect_data_error(fd_describe(coded), "missing-codes", "missing = numeric()")
  expect_identical(sum(fd_describe(coded, missing = numeric())$dropped), 0L)
  local_fit <- fdmean(coded, "target", missing = 999, method = fd_local(repeats = 1))
  expect_gt(nrow(fd_local_fits(local_fit, coded)), 0)
})

run_check("skip_checks turns off only the check that it names", {
  coded <- study
  coded$y[c(1, 9)] <- 999
  expect_data_error(fd_describe(coded), "missing-codes", "skip_checks = c('missing-codes')")
  expect_equal(sum(fd_describe(coded, skip_checks = c("missing-codes"))$rows), nrow(coded))
  warning <- tryCatch(fdmean(coded, "target", skip_checks = "missing-codes"), warning = identity)
  expect_identical(warning$code, "outliers")
  expect_data_error(
    fd_describe(study, skip_checks = "other"), "unknown-check", "'other'", "'midnight'"
  )
})

run_check("skip_checks is accepted by every function that reads a table", {
  times <- c(20240115, 20240215, 20240315, 20240415)
  dated <- expand.grid(t = times, subject = 1:24)
  dated$group <- ifelse(dated$subject > 12, "b", "a")
  dated$y <- sin(seq_len(nrow(dated))^2)
  check_name <- "coded-dates"
  expect_data_error(fdmean(dated, "a"), check_name)
  fit <- fdmean(dated, "a", skip_checks = check_name)
  expect_equal(nrow(update(fit, sources = character())$groups), 1)
  expect_equal(nrow(fd_predict_subjects(fit, dated[1:4, ], times)), 4)
  expect_s3_class(fd_compare(dated, "a", "b", skip_checks = check_name), "fdmean_comparison")
  expect_s3_class(fd_compare_all(dated, skip_checks = check_name), "fdmean_comparisons")
  expect_length(fd_fit_all(dated, skip_checks = check_name), 2)
  expect_s3_class(fd_trajectories(dated, skip_checks = check_name), "fdmean_trajectories")
  expect_s3_class(fd_reference(dated[1:4, ], skip_checks = check_name), "fdmean_reference")
  local_fit <- fdmean(dated, "a", method = "local", skip_checks = check_name)
  expect_gt(nrow(fd_local_fits(local_fit, dated)), 0)
})
