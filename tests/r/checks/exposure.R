count_study <- transform(study, days = 10 + 10 * (subject %% 3), events = round(20 * abs(y)))

run_check("with an exposure the curve is a rate", {
  count_study$rate <- count_study$events / count_study$days
  method <- fd_local(repeats = 2)
  fit <- fdmean(count_study, "target", y = events, exposure = days, method = method)
  expect_same_curve(fit, fdmean(count_study, "target", y = rate, method = method))
  expect_equal(
    fd_trajectories(count_study, y = events, exposure = days)$means,
    fd_trajectories(count_study, y = rate)$means
  )
})

run_check("a row with a missing exposure is dropped and counted", {
  count_study$days[2] <- NA
  expect_identical(fd_describe(count_study, y = events, exposure = days)$dropped, c(0L, 0L, 1L))
  comparison <- fd_compare(count_study, "target", "s1", y = events, exposure = "days")
  expect_identical(comparison$groups$dropped, c(1L, 0L))
})

run_check("with an exposure augment returns counts", {
  fit <- fdmean(events ~ t, count_study, "target", exposure = days)
  augmented <- generics::augment(fit, se_fit = TRUE)
  expect_equal(augmented$.fitted + augmented$.resid, augmented$events)
})

run_check("weights that name the exposure give the pooled rate", {
  set.seed(1)
  rows <- expand.grid(t = 0:3, subject = 1:40)
  subject_effects <- runif(40, -1, 1)[rows$subject]
  rows$population <- round(2000 * exp(-subject_effects * rows$t / 2))
  rows$y <- rpois(nrow(rows), 0.1 * exp(0.7 * subject_effects) * rows$population)
  expected <- as.vector(tapply(rows$y, rows$t, sum) / tapply(rows$population, rows$t, sum))
  visits_fit <- fdmean(rows, exposure = population, weights = population, method = "visits")
  expect_equal(fd_visits(visits_fit)$estimate, expected, tolerance = 1e-4)
  spline_fit <- fdmean(rows, exposure = population, weights = population)
  expect_equal(fd_visits(spline_fit)$estimate, expected, tolerance = 0.1)
  expect_equal(sum(fitted(spline_fit)), sum(rows$y), tolerance = 0.05)
  expect_printed_values(fdmean(rows, exposure = population), "weights = 'population'")
})
