run_check("a fit is plain data that holds only the target's rows", {
  is_plain_data <- function(value) {
    if (is.list(value)) return(all(vapply(value, is_plain_data, NA)))
    is.null(value) || is.atomic(value)
  }
  expect_true(is_plain_data(list(covid_fit, covid_comparison, fd_derivative(covid_fit))))
  expect_length(covid_fit$rows$y, sum(covid$group == "us-states"))
})

# The Python tests and check_setup.R read these files.
run_check("results are saved as RDS and as JSON", {
  curves <- list(
    fit = fdmean(covid, "us-states"),
    comparison = covid_comparison,
    derivative = fd_derivative(covid_fit, "week")
  )
  results <- list(
    curves = curves,
    bands = lapply(curves, confint),
    validation = fd_validate(covid_fit),
    summary = summary(covid_fit)
  )
  saveRDS(results, "saved-results.rds")
  expect_identical(readRDS("saved-results.rds"), results)
  expect_invisible(fd_save(covid_fit, "r-fit.json"))
  expect_invisible(fd_save(covid_comparison, "r-comparison.json"))
})

run_check("results that Python saved load in R", {
  fit <- fd_load("python-fit.json")
  expect_equal(confint(fit), confint(covid_fit), tolerance = 1e-10)
  expect_identical(summary(fit), summary(covid_fit))
  comparison <- fd_load("python-comparison.json")
  expect_equal(fd_windows(comparison), fd_windows(covid_comparison), tolerance = 1e-10)
  expect_data_error(fd_validate(fit), "rows-unavailable", "fd_validate()", "fd_load()")
})

run_check("print and summary name the groups, their sizes and the range", {
  expect_printed_values(covid_fit, summary(covid_fit)$title, "us-states", "51 subjects")
  expect_printed_values(covid_comparison, "us-states minus europe")
  expect_printed_values(fd_derivative(covid_fit, "week"), "per week", "2020-03-07")
  expect_names_values(summary(study_fit)$notes$Data, "12 subjects")
})

run_check("as.data.frame, tidy and glance agree with confint and the stored fields", {
  expect_identical(as.data.frame(study_fit), confint(study_fit))
  expect_identical(data.frame(study_fit), confint(study_fit))
  tidied <- generics::tidy(study_fit, conf.level = 0.8)
  expect_identical(tidied$conf.low, confint(study_fit, level = 0.8)$lower)
  expect_named(generics::tidy(fdmean(study, "target", method = "local")), c("t", "estimate"))
  expect_identical(with(generics::glance(study_fit), c(nobs, sources)), c(72L, 2L))
  expect_identical(generics::glance(covid_comparison)$p.value, covid_comparison$p_value)
})

run_check("fd_simulate seeds an R process function and restores R's random seed", {
  simulate_study <- function(seed) {
    fd_simulate("common", 4, 3, 0,
      seed = seed, mean = function(t) 0 * t, noise = 0, process = function(t) runif(nrow(t)) + t
    )
  }
  set.seed(1)
  previous_seed <- .Random.seed
  simulated <- simulate_study(5)
  expect_identical(.Random.seed, previous_seed)
  expect_identical(simulate_study(5), simulated)
  expect_false(identical(simulate_study(6), simulated))
  expect_equal(as.vector(tapply(simulated$y - simulated$t, simulated$subject, sd)), rep(0, 4))
})

run_check("the examples in the R manual run", {
  output <- capture.output(source("manual.R", local = new.env(), print.eval = TRUE))
  expect_true(summary(covid_fit)$title %in% output)
})

run_check("RDS fixtures of every format version reproduce their stored results", {
  expect_equal_columns <- function(actual, expected, columns, tolerance = 1e-9) {
    expect_equal(as.list(actual)[columns], as.list(expected)[columns], tolerance = tolerance)
  }
  directories <- Sys.glob(file.path(test_directory, "../results/fixtures/v*"))
  expect_gte(length(directories), 2)
  for (fixture in lapply(file.path(directories, "objects.rds"), readRDS)) {
    expected <- fixture$expected
    band_columns <- c("t", "estimate", "se", "lower", "upper")
    expect_equal_columns(confint(fixture$fit, t = fixture$t), expected$band, band_columns)
    expect_equal_columns(confint(fixture$gap, t = fixture$t), expected$gap, band_columns)
    borrowing_columns <- c("share", "distance", "roughness")
    expect_equal_columns(fd_borrowing(fixture$fit), expected$borrowing, borrowing_columns)
    expect_equal(predict(fixture$local, fixture$t), expected$local, tolerance = 1e-9)
    expect_printed_values(fixture$fit, "15 subjects")
    expect_printed_values(fixture$local, "15 subjects")
    # The current estimator recomputes these from the stored rows or model, so they may differ.
    target_only <- confint(fd_target_only(fixture$fit), t = fixture$t)
    expect_lt(max(abs(target_only$estimate - expected$alone$estimate) / expected$alone$se), 1)
    validation_columns <- c("with_sources", "without_sources")
    expect_equal_columns(fd_validate(fixture$fit), expected$validation, validation_columns, 0.1)
    expect_equal_columns(fd_plan(fixture$fit, 40, 6), expected$plan, c("error", "width"), 1 / 3)
  }
})

run_check("a ratio is the quotient of the curves of its groups", {
  ratio <- fd_compare(transform(covid, y = y + 5), "us-states", "europe", scale = "ratio")
  means <- lapply(fd_curves(ratio), predict, "2020-04-18")
  expect_equal(predict(ratio, "2020-04-18"), means[[1]] / means[[2]])
})

run_check("fd_area and fd_peak apply an R transform", {
  doubled_area <- fd_area(study_fit, transform = function(y) 2 * y)
  expect_equal(doubled_area$upper, 2 * fd_area(study_fit)$upper)
  expect_equal(fd_peak(study_fit, transform = exp)$height, exp(fd_peak(study_fit)$height))
})

run_check("fd_components and fd_scores agree on the curves and variances", {
  components <- fd_components(covid_fit, 2)
  expect_named(components$curves, c("t", "PC1", "PC2"))
  expect_s3_class(components$curves$t, "Date")
  expect_equal(predict(components, components$curves$t[5])$PC2, components$curves$PC2[5])
  scores <- fd_scores(components, covid[covid$group == "us-states", ])
  expect_equal(var(scores$PC1), components$variances$variance[1], tolerance = 0.2)
  expect_printed_values(components, "PC2")
  plot(components)
  expect_s3_class(ggplot2::autoplot(components), "ggplot")
})
