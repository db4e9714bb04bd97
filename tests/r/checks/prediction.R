run_check("predict returns standard errors and intervals, and NA for a missing time", {
  band <- confint(study_fit, 0.5, level = 0.9)
  prediction <- predict(study_fit, c(NA, 0.5), se.fit = TRUE, interval = "conf", level = 0.9)
  expect_equal(prediction$fit, rbind(NA, with(band, c(fit = estimate, lwr = lower, upr = upper))))
  expect_equal(prediction$se.fit, c(NA, band$se))
  expect_identical(predict(study_fit, NA), NA_real_)
  table_prediction <- predict(study_fit, data.frame(t = c(NA, 0.5)), se.fit = TRUE)
  expect_equal(table_prediction$se.fit, prediction$se.fit)
  expect_data_error(
    predict(study_fit, 0.5, interval = "prediction"), "invalid-interval", "fd_predict_subjects()"
  )
})

run_check("predict on a data frame uses the time and covariates of each row", {
  rows <- transform(study, age = as.integer(factor(subject)) %% 7)
  fit <- fdmean(transform(rows, y = y + 2 * age), "target", covariates = age)
  new_rows <- data.frame(t = c(0.5, NA, 0.5), age = c(1, 1, 4))
  prediction <- predict(fit, new_rows)
  expect_equal(prediction - prediction[1], c(0, NA, 3 * fd_effects(fit)$estimate))
  expect_fit_warning(predict(fit, rows), "other-groups", "'s1'")
  expect_fit_warning(predict(fd_target_only(fit), new_rows), "covariates-ignored", "'age'")
  local_fit <- fdmean(study, "target", method = "local")
  expect_identical(as.data.frame(local_fit, t = new_rows)$t, new_rows$t)
})

run_check("predict matches column names in any letter case", {
  fit <- fdmean(pbc, "men", y = "albumin", covariates = "AGE")
  expected <- predict(fit, data.frame(t = 1, age = 80))
  expect_equal(predict(fit, data.frame(T = 1, AGE = 80)), expected)
  expect_gt(abs(expected - predict(fit, 1)), 0.01)
  local_fit <- fdmean(fd_simulate(n_t = 12, m_t = 6, n_s = 0), "target", method = "local")
  expect_equal(as.data.frame(local_fit, t = data.frame(T = 0.5))$t, 0.5)
})

run_check("the default grid of dates has each day once and includes the visits", {
  dates <- confint(covid_fit)$t
  expect_true(all(unclass(dates) %% 1 == 0))
  expect_true(all(diff(dates) == 1))
  expect_true(all(covid$t[covid$group == "us-states"] %in% dates))
  expect_length(predict(covid_fit), length(dates))
  long_study <- transform(study, t = as.Date("2000-01-01") + 365 * round(20 * t))
  dates <- confint(fdmean(long_study, "target"))$t
  expect_true(all(long_study$t[long_study$group == "target"] %in% dates))
  expect_identical(anyDuplicated(format(dates)), 0L)
})

run_check("the band and the plot extend to the end of an explicit domain", {
  table <- fd_simulate("common", n_t = 12, m_t = 4, n_s = 20, m_s = 8)
  table$t <- as.Date("2024-01-01") + round(100 * table$t)
  end <- as.Date("2024-05-01")
  fit <- fdmean(table, "target", domain = c(min(table$t), end))
  expect_equal(max(confint(fit)$t), end)
  expect_equal(max(fd_plot_data(fit)$fine_curve$t), end)
  expect_no_error(plot(fit))
  expect_no_error(print(ggplot2::autoplot(fit)))
})

run_check("fd_predict_subjects rejects an id that occurs in two groups", {
  rows <- transform(study[study$subject %in% c(0, 12), ], subject = 1)
  expect_data_error(fd_predict_subjects(study_fit, rows, 0.5), "id-in-multiple-groups", "group")
})
