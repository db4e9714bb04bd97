# Builds a vector like haven::labelled() or, given `na_values` or `na_range`,
# haven::labelled_spss().
new_labelled <- function(values, labels = NULL, ...) {
  spss_class <- if (...length()) "haven_labelled_spss"
  classes <- c(spss_class, "haven_labelled", "vctrs_vctr", typeof(values))
  structure(values, labels = labels, ..., class = classes)
}

run_check("a group with value labels is selected by its label or its code", {
  codes <- c(s1 = 1, s2 = 2, target = 3)
  study$group <- structure(unname(codes[study$group]), labels = codes, class = "haven_labelled")
  expect_identical(fdmean(study, "target")$groups, study_fit$groups)
  fit <- fdmean(study, 3, sources = 1:2)
  expect_identical(fit$groups, study_fit$groups)
  rows <- tibble::as_tibble(lapply(study, unclass))[unclass(study$group) == 3, ]
  rows$group <- structure(rows$group, labels = codes)
  fd_save(fit, "labelled.json")
  expect_equal(predict(fd_load("labelled.json"), rows), unname(fitted(study_fit)))
})

run_check("values that a column's class defines as missing are dropped", {
  expected_fit <- fdmean(study[-c(2, 9), ], "target")
  coded_outcome <- replace(study$y, c(2, 9), 9)
  study$y <- new_labelled(coded_outcome, c(refused = 9), na_values = 9)
  expect_same_curve(fdmean(study, "target"), expected_fit)
  study$y <- new_labelled(coded_outcome, na_range = c(8.99, 9.01))
  expect_same_curve(fdmean(study, "target"), expected_fit)
  registerS3method("is.na", "nine_is_missing", function(x) unclass(x) == 9)
  study$y <- structure(coded_outcome, class = "nine_is_missing")
  expect_same_curve(fdmean(study, "target"), expected_fit)
})

run_check("a covariate is categorical if most of its codes have value labels", {
  site_codes <- 1 + study$subject %% 3
  study$y <- study$y + 5 * (site_codes == 2)
  study$site_factor <- factor(site_codes, labels = c("north", "east", "south"))
  study$site <- new_labelled(site_codes, c(north = 1, east = 2, south = 3))
  fit <- fdmean(study, "target", covariates = site)
  expect_identical(fd_effects(fit)$term, c("site[east]", "site[south]"))
  factor_fit <- fdmean(study, "target", covariates = site_factor)
  expect_equal(fd_effects(fit)$estimate, fd_effects(factor_fit)$estimate)
  rows <- study[7:12, ]
  expect_equal(fd_predict_subjects(fit, rows, 0.5), fd_predict_subjects(factor_fit, rows, 0.5))
  study$age <- new_labelled(80 + study$subject %% 11, c("90 or over" = 90))
  expect_identical(fd_effects(fdmean(study, "target", covariates = age))$term, "age")
})
