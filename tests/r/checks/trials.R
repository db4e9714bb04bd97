chicks <- transform(ChickWeight, pen = as.integer(as.character(Chick)) %% 5)
chick_model <- weight ~ Time | Chick

run_check("a comparison uses its baseline and its clusters", {
  comparison <- fd_compare(chick_model, chicks, "3", "1", group = Diet, baseline = 0, cluster = pen)
  expect_identical(min(fd_visits(comparison)$t), 2)
  expect_names_values(names(coef(comparison))[1], "baseline[Time 2]")
  expect_lt(fd_tests(comparison)$df[3], 5)
  expect_names_values(summary(comparison)$notes$Clusters, "pen", "5 in Diet 3")
})

run_check("a baseline can be a Date", {
  start <- as.Date("2024-03-01")
  dated_chicks <- transform(chicks, Time = start + Time)
  fit <- fdmean(chick_model, dated_chicks, "3", group = Diet, baseline = start, cluster = pen)
  expect_identical(nobs(fit), 110L)
  later_visits <- dated_chicks[chicks$Diet == "3" & chicks$Time > 0, "Time", drop = FALSE]
  expect_equal(unname(predict(fit, later_visits)), unname(fitted(fit)))
})

run_check("ids that occur in both groups require paired = TRUE", {
  control <- chicks[chicks$Diet == "2", ]
  treated <- transform(control, Diet = "3", weight = weight + 2 + sin(seq_along(weight)))
  pairs <- rbind(control, treated)
  expect_data_error(
    fd_compare(chick_model, pairs, "3", "2", group = Diet), "id-in-multiple-groups", "paired = TRUE"
  )
  comparison <- fd_compare(chick_model, pairs, "3", "2",
    group = Diet, paired = TRUE, family = "gaussian"
  )
  expect_equal(fd_tests(comparison)$lower[3], 2, tolerance = 0.1)
})

run_check("the methods for fd_compare_all agree with those for each comparison", {
  diets <- fd_compare_all(chick_model, chicks, group = Diet, reference = "1")
  expect_named(diets$comparisons, c("2", "3", "4"))
  expect_identical(diets$p_value, min(vapply(diets$comparisons, `[[`, 0, "p_value")))
  third_diet <- diets$comparisons[["3"]]
  visits <- fd_visits(diets)
  expect_equal(visits$p_adjusted[visits$a == "3"], fd_visits(third_diet)$p_adjusted)
  expect_equal(confint(diets, t = 10)$estimate, visits$estimate[visits$t == 10])

  band <- confint(diets)
  expect_identical(as.data.frame(diets), band)
  expect_identical(generics::tidy(diets)[c("a", "b")], band[c("a", "b")])
  tidied <- generics::tidy(diets, conf.level = 0.9)
  expect_identical(tidied$conf.low, confint(diets, level = 0.9)$lower)

  curves <- fd_curves(diets)
  expect_named(curves, c("1", "2", "3", "4"))
  expect_equal(predict(curves[["3"]], 10), predict(fd_curves(third_diet)[[1]], 10))
  expect_identical(coef(diets), coef(diets$comparisons[[1]]))
  expect_identical(vcov(diets), vcov(diets$comparisons[[1]]))
  expect_data_error(residuals(diets), "wrong-result-class", "fdmean_comparisons")

  expect_printed_values(diets, "4 groups", "Diet 1")
  expect_identical(plot(diets, which = c("2", "4")), diets)
  expect_s3_class(ggplot2::autoplot(diets, curves = TRUE), "ggplot")
  expect_data_error(plot(diets, which = "1"), "invalid-argument", "`which =`")
  fd_save(diets, "diets.json")
  expect_identical(fd_tests(fd_load("diets.json")), fd_tests(diets))
})

run_check("fd_compare_all without a reference compares every pair", {
  pairs <- fd_compare_all(chicks, groups = 1:3, subject = Chick, group = Diet, t = Time, y = weight)
  expect_named(pairs$comparisons, c("1 - 2", "1 - 3", "2 - 3"))
})
