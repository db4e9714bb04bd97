run_check("a Date column gives results with Date times", {
  date <- as.Date("2020-04-18")
  band <- confint(covid_fit)
  expected <- predict(covid_fit, date)
  expect_identical(confint(covid_fit, date)$t, date)
  expect_identical(range(band$t), range(covid$t))
  expect_s3_class(fd_peak(covid_fit)$time, "Date")
  expect_s3_class(fd_borrowing(covid_fit)$lag, "difftime")
  expect_identical(predict(covid_fit, as.POSIXct("2020-04-18")), expected)
  expect_identical(predict(covid_fit, newdata = data.frame(t = date)), expected)
  expect_identical(predict(covid_fit, "2020-04-18"), expected)
  expect_equal(predict(covid_fit, band$t), band$estimate, tolerance = 1e-10)
})

run_check("a missing Date is dropped, and an infinite Date is a data error", {
  covid$t[1] <- NA
  expect_identical(fdmean(covid, "us-states")$groups$dropped[1], 1L)
  covid$t[1] <- .Date(Inf)
  expect_data_error(fdmean(covid, "us-states"), "time-out-of-range", "infinite")
})

run_check("a POSIXct column keeps its time zone", {
  for (time_zone in c("America/New_York", "UTC", "")) {
    start <- as.POSIXct("2021-03-01", time_zone)
    fit <- fdmean(transform(study, t = start + 3600 * round(t * 2000)), "target")
    noon <- as.POSIXct("2021-04-10 12:00", time_zone)
    expect_identical(confint(fit, "2021-04-10 12:00")$t, noon)
    expect_identical(confint(fit, noon)$t, noon)
    expect_identical(confint(fit, as.Date("2021-04-10"))$t, noon - 12 * 3600)
    expect_identical(predict(fit, as.POSIXlt(noon, "Europe/Paris")), predict(fit, format(noon)))
  }
})

run_check("a difftime column keeps its unit", {
  fit <- fdmean(transform(study, t = as.difftime(10 * t, units = "weeks")), "target")
  band <- confint(fit, as.difftime(35, units = "days"))
  expect_identical(band$t, as.difftime(5, units = "weeks"))
  expect_equal(band$estimate, predict(study_fit, 0.5), tolerance = 1e-5)
  expect_identical(units(fit$groups$end), "weeks")
  expect_data_error(predict(fit, 5), "time-type-mismatch", "difftime")
})

run_check("visit labels are parsed as times", {
  study$t <- round(20 * study$t)
  labelled_study <- transform(study, t = factor(ifelse(t == 0, "Baseline", paste("Week", t))))
  expected <- predict(fdmean(study, "target"), 4)
  expect_equal(predict(fdmean(labelled_study, "target"), "Week 4"), expected)
})

run_check("a curve can be evaluated at one time or at none", {
  expect_identical(predict(study_fit, 0.5), predict(study_fit, study_times)[2])
  expect_identical(nrow(confint(study_fit, 0.5)), 1L)
  expect_identical(predict(study_fit, numeric()), numeric())
})

mondays <- as.Date("2020-12-14") + 7 * (0:5)
weekly_study <- data.frame(subject = rep(1:30, each = 6), t = rep(mondays, 30))
weekly_study$y <- with(weekly_study, 10 + cos(as.numeric(t) / 9) + sin(subject))
weekly_study$y <- weekly_study$y + 0.3 * sin(seq_len(180)^2)
iso_week_study <- transform(weekly_study, t = format(t, "%G-W%V"))

run_check("ISO weeks give the same fit as their Mondays", {
  fit <- fdmean(iso_week_study, baseline = "2020-W51", domain = c("2020-W52", "2021-W02"))
  expected_fit <- fdmean(weekly_study, baseline = mondays[1], domain = mondays[c(2, 5)])
  expected <- predict(expected_fit, mondays[3])
  expect_equal(predict(fit, "2020-W53"), expected)
  expect_equal(predict(expected_fit, "2020-W53"), expected)
  expect_identical(fd_describe(iso_week_study)$start, mondays[1])
})

run_check("the hint for weeks that are coded as numbers gives ISO weeks", {
  for (week_format in c("%G%V", "%G.%V")) {
    coded <- transform(weekly_study, t = as.numeric(format(t, week_format)))
    message <- expect_data_error(fdmean(coded), "coded-dates", "'t'")
    expect_identical(evaluate_hint(message, "sub\\(", data = coded), iso_week_study$t)
  }
})
