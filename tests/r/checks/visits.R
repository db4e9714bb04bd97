run_check("fd_visits and fd_tests agree with the band and the p-value", {
  visits <- fd_visits(covid_comparison)
  expect_identical(visits$t, sort(unique(covid$t)))
  expect_equal(visits$lower, confint(covid_comparison, t = visits$t)$lower)
  expect_identical(fd_visits(covid_fit, visits$t[2:3])$subjects, c(51L, 51L))
  tests <- fd_tests(covid_comparison)
  expect_identical(as.character(tests$test), c("equal", "parallel", "average"))
  expect_identical(tests$p_value[1], covid_comparison$p_value)
  expect_equal(tests$estimate[3], mean(visits$estimate))
  expect_lt(fd_area(covid_comparison)$p_value, 0.05)
  expect_data_error(fd_visits(study_fit), "no-visit-schedule", "fd_visits()", "`t =`")
})

run_check("the visits method equals Student's or Welch's t test on complete data", {
  rows <- covid[covid$group %in% c("us-states", "europe") & covid$t %in% unique(covid$t)[8:11], ]
  last_visit <- rows[rows$t == max(rows$t), ]
  for (errors in c("model", "sandwich")) {
    comparison <- fd_compare(rows, "us-states", "europe",
      method = fd_by_visit(errors), family = "gaussian"
    )
    t_test <- t.test(y ~ as.character(group), last_visit, var.equal = errors == "model")
    actual <- with(fd_visits(comparison)[4, ], c(df, p_value))
    expect_equal(actual, c(t_test$parameter[[1]], t_test$p.value), tolerance = 1e-3)
    expect_identical(comparison$method, "visits")
  }
  expect_printed_values(fdmean(rows, "europe", method = "visits"), "europe", "each visit")
  expect_data_error(
    fdmean(pbc, "men", method = "visits"), "irregular-times", 'method = "visits"'
  )
})

run_check("fd_plan on a comparison gives the power of a two-arm study", {
  date <- as.Date("2020-06-06")
  plan <- fd_plan(covid_comparison, subjects = c(20, 80), difference = 0.4, at = date)
  expect_equal(plan$se[1], 2 * plan$se[2])
  expect_gte(fd_plan(covid_comparison, difference = 0.4, power = 0.9)$power, 0.9)
  expect_silent(plot(plan))
  expect_s3_class(ggplot2::autoplot(plan), "ggplot")
  expect_data_error(fd_plan(covid_comparison, 20), "invalid-argument", "`difference =`")
})

run_check("a baseline and one later visit give the analysis of covariance", {
  weeks <- sort(unique(covid$t))[c(8, 11)]
  rows <- covid[covid$group %in% c("us-states", "europe") & covid$t %in% weeks, ]
  wide <- merge(rows[rows$t == weeks[2], ], rows[rows$t == weeks[1], ], c("subject", "group"))
  ancova <- lm(y.x ~ I(group == "us-states") + y.y, wide)
  expected <- unname(coef(summary(ancova))[2, c("Estimate", "Std. Error")])
  comparison <- fd_compare(rows, "us-states", "europe",
    baseline = weeks[1], family = "gaussian", method = fd_by_visit("model")
  )
  expect_equal(with(fd_visits(comparison), c(estimate, se)), expected)
  expect_identical(confint(comparison)$t, weeks[2])
  expect_printed_values(comparison, "Analysis of covariance")
  expect_silent(plot(comparison, curves = TRUE))
  expect_silent(ggplot2::ggplot_build(ggplot2::autoplot(comparison)))
})
