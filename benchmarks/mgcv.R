# The three mgcv models that fdmean is compared with. Each takes a data frame with columns
# subject, group, t and y, and models the group called "target".
suppressPackageStartupMessages(library(mgcv))

# A cubic regression spline of `t`, with at most `max_basis_size` basis functions.
format_spline_term <- function(rows, max_basis_size, by = "NA") {
  basis_size <- min(max_basis_size, length(unique(rows$t)))
  sprintf("s(t, by = %s, bs = 'cr', k = %d)", by, basis_size)
}

# One smooth through the target's rows.
fit_target <- function(rows) {
  rows <- rows[rows$group == "target", ]
  model <- gam(reformulate(format_spline_term(rows, 40), "y"), data = rows, method = "REML")
  list(model = model, target_row = rows[1, ])
}

# The target's smooth, plus a level and a difference smooth for each source. An ordered factor
# makes mgcv omit the difference for its first level.
fit_difference <- function(rows, extra_terms = NULL, response = "y", family = "gaussian") {
  sources <- sort(setdiff(unique(rows$group), "target"))
  terms <- format_spline_term(rows, 60)
  if (length(sources)) {
    rows$group <- ordered(rows$group, c("target", sources))
    contrasts(rows$group) <- "contr.treatment"
    terms <- c(terms, "group", format_spline_term(rows, 30, by = "group"))
  }
  model <- bam(reformulate(c(terms, extra_terms), response), family, rows, discrete = TRUE)
  list(model = model, target_row = rows[match("target", rows$group), ])
}

# The same, with a random level and slope for each subject. Outside the Gaussian family, a column
# `exposure` may give the trials or the time at risk.
fit_subjects <- function(rows, family = "gaussian") {
  rows$subject <- factor(rows$subject)
  terms <- c("s(subject, bs = 're')", "s(subject, t, bs = 're')")
  if (family == "gaussian") return(fit_difference(rows, terms))
  if (is.null(rows$exposure)) rows$exposure <- 1
  fit <- switch(family,
    binomial = fit_difference(rows, terms, quote(cbind(y, exposure - y)), family),
    poisson = fit_difference(rows, c(terms, "offset(log(exposure))"), "y", family)
  )
  c(fit, list(subjects = unique(rows$subject[rows$group == "target"])))
}

# Selects by class, because a discrete fit changes the label of the slope term.
get_subject_terms <- function(model) {
  Filter(function(smooth) inherits(smooth, "random.effect"), model$smooth)
}

build_prediction_grid <- function(fit, grid, subjects = fit$target_row$subject) {
  expand.grid(t = grid, group = fit$target_row$group, subject = subjects, exposure = 1)
}

# The target's mean on `grid`, as a list of fit and se.fit. Under a link, the curve of a typical
# subject is not the mean, so the target's subjects are averaged, each with its estimated effects.
predict_target_mean <- function(fit, grid) {
  labels <- unlist(lapply(get_subject_terms(fit$model), `[[`, "label"))
  typical_rows <- build_prediction_grid(fit, grid)
  typical <- predict(fit$model, typical_rows, se.fit = TRUE, exclude = labels)
  if (is.null(fit$subjects)) return(typical)
  subject_rows <- build_prediction_grid(fit, grid, fit$subjects)
  linear_predictors <- matrix(predict(fit$model, subject_rows), length(grid))
  family <- fit$model$family
  list(
    fit = rowMeans(family$linkinv(linear_predictors)),
    se.fit = rowMeans(family$mu.eta(linear_predictors)) * typical$se.fit
  )
}

predict_group_means <- function(fit, grid) {
  predict(fit$model, expand.grid(t = grid, group = levels(fit$target_row$group)), se.fit = TRUE)
}

# The critical value of a simultaneous 95% band, by simulation from the posterior.
compute_critical_value <- function(fit, grid, draw_count = 2000) {
  design <- predict(fit$model, build_prediction_grid(fit, grid), type = "lpmatrix")
  for (term in get_subject_terms(fit$model)) design[, term$first.para:term$last.para] <- 0
  is_used <- colSums(design != 0) > 0
  covariance_factor <- design[, is_used] %*% mroot(fit$model$Vp[is_used, is_used])
  set.seed(1)
  standardized_factor <- covariance_factor / sqrt(rowSums(covariance_factor^2))
  normal_draws <- matrix(rnorm(ncol(covariance_factor) * draw_count), ncol = draw_count)
  max_statistics <- apply(abs(standardized_factor %*% normal_draws), 2, max)
  quantile(max_statistics, 0.95, names = FALSE)
}
