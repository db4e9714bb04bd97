simulate_binary_visits <- function() {
  set.seed(1)
  visits <- data.frame(subject = rep(1:60, each = 3), t = 1:3, age = rep(rnorm(60), each = 3))
  visits$event <- rbinom(180, 1, 0.25)
  visits$status <- factor(visits$event, 0:1, c("well", "ill"))
  visits
}

run_check("the second level of a factor outcome is the binomial event", {
  visits <- simulate_binary_visits()
  expected_fit <- fdmean(visits, y = event)
  fit <- fdmean(visits, y = status, family = binomial)
  expect_equal(predict(fit, 1:3), predict(expected_fit, 1:3))
  rows <- visits[1:3, ]
  expect_equal(fd_predict_subjects(fit, rows), fd_predict_subjects(expected_fit, rows))
  formula_fit <- fdmean(factor(event + 1) ~ t | subject, visits, family = "binomial")
  expect_equal(predict(formula_fit, 1:3), predict(expected_fit, 1:3))
  expect_data_error(fdmean(visits, y = status), "binary-labels", "'ill' = 1")
})

run_check("effects on a binomial outcome are log odds ratios", {
  fit <- fdmean(simulate_binary_visits(), y = event, covariates = age)
  expect_identical(as.character(fd_effects(fit)$scale), "log odds ratio")
})

run_check("the hint for a text outcome recodes it as 0 and 1", {
  text_study <- transform(study, y = factor(y > 1, labels = c("poor", "good")))
  text_study$y[3] <- NA
  message <- expect_data_error(fdmean(text_study, "target"), "binary-labels", "'poor'", "'good'")
  text_study$y <- evaluate_hint(message, "c\\('(poor|good)' =", data = text_study)
  expected_fit <- fdmean(transform(study, y = y > 1)[-3, ], "target")
  expect_same_curve(fdmean(text_study, "target"), expected_fit)
})

run_check("the family is detected, or given as a name or a function", {
  events <- transform(study, y = y > 1)
  expect_identical(fdmean(events, "target")$family, "binomial")
  expect_identical(fdmean(events, "target", family = gaussian)$family, "gaussian")
  expect_identical(fd_compare(events, "target", "s1", family = "poisson")$family, "poisson")
  probit <- binomial("probit")
  expect_data_error(fdmean(events, "target", family = probit), "unsupported-family", "probit")
  expect_data_error(
    fdmean(study, "target", family = "binomial"), "family-bounds", 'family = "binomial"'
  )
})

run_check("odds ratios and rate ratios agree with the curves of the groups", {
  predict_groups <- function(comparison) unname(sapply(fd_curves(comparison), predict, 0.5))
  odds_ratio <- fd_compare(y > 1 ~ t, study, "target", "s1", scale = "odds")
  expect_equal(predict(odds_ratio, 0.5), exp(-diff(qlogis(predict_groups(odds_ratio)))))
  study <- transform(study, days = 10 + 10 * (subject %% 3), events = round(20 * abs(y)))
  rate_ratio <- fd_compare(events ~ t, study, "target", "s1", exposure = days, scale = "ratio")
  expect_identical(c(odds_ratio$family, rate_ratio$family), c("binomial", "poisson"))
  rates <- predict_groups(rate_ratio)
  expect_equal(predict(rate_ratio, 0.5), rates[1] / rates[2])
})
