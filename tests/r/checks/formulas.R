# A shuffled table with row names, other column names, two covariates and one missing outcome.
shuffled_study <- study[order(sin(seq_len(nrow(study)))), ]
trial <- with(shuffled_study, data.frame(
  id = subject, arm = group, day = 100 * t, age = 20 + subject %% 7, sex = subject %% 2,
  size = exp(y / 5 + subject %% 7 / 10), row.names = rownames(shuffled_study)
))
trial$size[which(trial$arm == "target")[2]] <- NA
target_rows <- trial[trial$arm == "target" & !is.na(trial$size), ]

precomputed_fit <- fdmean(
  transform(trial, y = log(size), t = day / 7, x = log(age)), "target",
  subject = id, group = arm, covariates = c(x, sex)
)
formula_fit <- fdmean(
  log(size) ~ I(day / 7) + log(age) + sex | id, trial, group = arm, target = "target"
)

expect_precomputed_curve <- function(fit) {
  expect_equal(predict(fit, 3:4), predict(precomputed_fit, 3:4))
}

run_check("a formula is accepted as the first, the second or a named argument", {
  expect_precomputed_curve(formula_fit)
  model <- y ~ t | subject
  expect_study_state <- function(fit) expect_identical(fit$state, study_fit$state)
  expect_study_state(fdmean(model, study, "target"))
  expect_study_state(study |> fdmean(y ~ t, "target"))
  expect_study_state(fdmean(model, data = study, target = "target", sources = NULL))
  expect_study_state(do.call(fdmean, list(formula = model, data = study, target = "target")))
  comparison <- fd_compare(model, study, "target", "s1", "s2")
  expect_identical(comparison$groups$group, c("target", "s1", "s2"))
  expect_identical(fd_describe(study, model), fd_describe(study))
  expect_identical(fd_trajectories(model, study)$means, fd_trajectories(study)$means)
})

run_check("unsupported formula syntax is a data error", {
  models <- c(y ~ t * group, y ~ t + (1 | subject), y ~ ., y ~ t | group / subject, ~t, y ~ s(t))
  for (model in models) {
    expect_data_error(fdmean(model, study, "target"), "invalid-formula", "y ~ time + ")
  }
  expect_data_error(fdmean(y ~ t + offset(t), study), "invalid-formula", "`exposure`")
  expect_data_error(fd_compare(y ~ t, study, "target"), "missing-argument", "`b`")
  expect_data_error(fdmean(yy ~ t, study), "unknown-column", "'yy'", "`y =`")
  expect_data_error(fdmean(y ~ t, study, y = t), "formula-conflict", "`y`")
  expect_data_error(fdmean(y ~ t + poly(t, 2), study), "expression-length", "`poly(t, 2)`")
  expect_data_error(fdmean(log(yy) ~ t, study), "expression-failed", "`log(yy)`")
})

run_check("columns can be expressions with embraced arguments and local variables", {
  fit_log_outcome <- function(data, outcome, group_column, covariate_columns) {
    days_per_week <- 7
    fdmean(data, "target",
      subject = id, group = {{ group_column }}, t = day / days_per_week, y = log({{ outcome }}),
      covariates = {{ covariate_columns }}
    )
  }
  fit <- fit_log_outcome(trial, size, arm, c(log(age), sex))
  expect_precomputed_curve(fit)
  expect_equal(predict(fit, target_rows), unname(fitted(precomputed_fit)))
  expect_printed_values(fit, "log(size)", "target")
})

run_check("a missing-value code is removed before an expression is evaluated", {
  trial$size[is.na(trial$size)] <- 999
  expect_precomputed_curve(update(formula_fit, missing = 999))
})

run_check("an expression is evaluated for new rows unless it depends on other rows", {
  new_rows <- target_rows[1:2, ]
  scaled_fit <- update(formula_fit, . ~ . - log(age) + scale(log(age)))
  expect_equal(predict(scaled_fit, new_rows), predict(formula_fit, new_rows), tolerance = 1e-6)
  centered_fit <- update(formula_fit, . ~ . - log(age) + I(age - mean(age)))
  expect_data_error(predict(centered_fit, new_rows), "expression-not-rowwise", "age - mean(age)")
  weighted_fit <- update(formula_fit, weights = age / mean(age))
  expect_equal(predict(weighted_fit, target_rows), unname(fitted(weighted_fit)))
  expect_equal(predict(formula_fit, data.frame(day = 21)), predict(formula_fit, 3))
  expect_identical(unique(fd_predict_subjects(formula_fit, target_rows, 3)$subject), 0:11)
})

run_check("fitted, residuals and augment follow the order and names of the table's rows", {
  outcome <- setNames(log(target_rows$size), rownames(target_rows))
  expect_equal(fitted(formula_fit) + residuals(formula_fit), outcome)
  expect_named(fitted(study_fit), rownames(study)[study$group == "target"])
  expect_identical(nobs(formula_fit), 71L)
  expect_identical(nobs(covid_comparison), sum(covid_comparison$groups$rows))
  augmented <- generics::augment(formula_fit, interval = "confidence")
  expect_identical(augmented[names(target_rows)], target_rows)
  expect_equal(augmented$.resid, log(target_rows$size) - predict(formula_fit, target_rows))
  expect_true(all(augmented$.lower < augmented$.fitted))
  reordered <- trial[order(trial$id), ]
  expect_data_error(generics::augment(formula_fit, reordered), "table-mismatch", "`data`")
  expect_data_error(residuals(covid_comparison), "wrong-result-class", "fdmean_comparison")
  expect_data_error(fitted(fd_load("python-fit.json")), "rows-unavailable", "fd_load()")
})

run_check("coef, vcov and confint agree with fd_effects", {
  comparison <- fd_compare(size ~ day + age + sex | id, trial, "target", "s1", group = arm)
  for (result in list(formula_fit, comparison)) {
    effects <- fd_effects(result)
    expect_identical(coef(result), setNames(effects$estimate, effects$term))
    expect_equal(sqrt(diag(vcov(result))), setNames(effects$se, effects$term), tolerance = 1e-5)
  }
  limits <- unname(confint(formula_fit, "sex", level = 0.9)[1, ])
  expect_identical(limits, with(fd_effects(formula_fit, 0.9), c(lower[2], upper[2])))
  expect_length(coef(study_fit), 0)
  expect_identical(dim(vcov(study_fit)), c(0L, 0L))
})

run_check("update changes an argument or the formula", {
  expect_identical(deparse1(formula(formula_fit)), "log(size) ~ I(day/7) + log(age) + sex | id")
  expect_identical(update(study_fit, target = "s1")$groups$group[1], "s1")
  expect_named(coef(update(precomputed_fit, . ~ . + age - x)), c("sex", "age"))
  expect_named(coef(update(formula_fit, covariates = age)), "age")
})
