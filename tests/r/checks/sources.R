run_check("sources can combine group labels, fits and references", {
  target_rows <- study[study$group == "target", ]
  source_fit <- fdmean(study, "s1", sources = character())
  means <- data.frame(age = 0:20 / 20, mean = predict(source_fit, 0:20 / 20 * 0.9 + 0.05), sd = 1)
  reference <- fd_reference(means, age, mean, se = sd / 10, name = "chart")
  expect_printed_values(reference, "chart", "21", "0.0", "1.0", "with standard errors")
  fit <- fdmean(study, "target", sources = list("s2", other = source_fit, reference))
  expect_identical(fd_borrowing(fit)$source, c("s2", "other", "chart"))
  expect_identical(fit$groups$design[3:4], c("fit", "reference"))
  fd_save(source_fit, "source-fit.json")
  expect_equal(
    confint(fdmean(target_rows, sources = source_fit)),
    confint(fdmean(target_rows, sources = fd_load("source-fit.json")))
  )
  expect_data_error(fdmean(covid, "asia", sources = reference), "source-times", "'chart'")
  expect_data_error(fdmean(target_rows, sources = c(source_fit, "s2")), "invalid-sources", "list()")
  expect_data_error(fd_reference(target_rows, se = "nothing"), "unknown-column", "'nothing'")
})

run_check("a fit by visit of the target's own rows is rejected as a source", {
  table <- fd_simulate("common", n_t = 12, m_t = 6, n_s = 0)
  source_fit <- fdmean(table, "target", method = "visits")
  expect_data_error(fdmean(table, "target", sources = list(source_fit)), "self-borrowing")
})

run_check("a fit can have one source or none", {
  expect_identical(fd_borrowing(fdmean(study, "target", sources = "s2"))$source, "s2")
  target_only <- fdmean(study, "target", sources = character())
  expect_identical(nrow(fd_borrowing(target_only)), 0L)
  expect_same_curve(fdmean(study[study$group == "target", c("subject", "t", "y")]), target_only)
})

run_check("the methods for fd_fit_all agree with those for each fit", {
  two_groups <- covid[covid$group %in% c("europe", "oceania"), ]
  fits <- fd_fit_all(y ~ t | subject, two_groups, family = "gaussian")
  expect_named(fits, c("europe", "oceania"))
  date <- as.Date("2020-04-18")
  band <- confint(fits, t = date)
  expect_identical(band$group, names(fits))
  expect_equal(as.list(band[2, -1]), as.list(confint(fits$oceania, date)))
  separate_fit <- fdmean(two_groups, "oceania", family = "gaussian")
  expect_equal(confint(update(fits$oceania), date), confint(separate_fit, date))
  expect_identical(fd_borrowing(fits)$share[2], fd_borrowing(fits$oceania)$share)
  expect_data_error(residuals(fits), "wrong-result-class", "fdmean_fits")
  expect_identical(generics::tidy(fits, t = date)$conf.low, band$lower)

  rows <- data.frame(group = c("oceania", "asia", "europe", NA), t = date)
  band_rows <- c(2, NA, 1, NA)
  expect_identical(predict(fits, rows), band$estimate[band_rows])
  expect_identical(predict(fits, rows, interval = "confidence")[, "upr"], band$upper[band_rows])
  expect_identical(predict(fits, date, se.fit = TRUE)$oceania$se.fit, band$se[2])
  expect_data_error(predict(fits, rows["t"]), "missing-column", "'group'")
  outcome <- unname(fitted(fits$oceania) + residuals(fits$oceania))
  expect_equal(outcome, two_groups$y[two_groups$group == "oceania"])

  expect_printed_values(fits, "2 groups")
  plot(fits["oceania"])
  expect_identical(graphics::par("mfrow"), c(1L, 1L))
  built <- ggplot2::ggplot_build(ggplot2::autoplot(fits))
  expect_identical(as.character(built$layout$layout$panel), names(fits))
  fd_save(fits, "fits.json")
  expect_equal(as.data.frame(fd_load("fits.json")), as.data.frame(fits))
})
