# Fits the mixed model for repeated measures with mmrm, for benchmarks/mmrm.py.
# Arguments: a CSV of subject, group, visit, y and covariates; extra formula terms; mmrm's `vcov`;
# the number of timed runs.

arguments <- commandArgs(trailingOnly = TRUE)
extra_terms <- arguments[2]
vcov_type <- arguments[3]
run_count <- as.integer(arguments[4])

rows <- read.csv(arguments[1], stringsAsFactors = TRUE)
rows[c("subject", "visit")] <- lapply(rows[c("subject", "visit")], factor)
# Without an intercept, R would give the first factor a column for every level.
for (name in setdiff(names(Filter(is.factor, rows)), c("subject", "group", "visit"))) {
  rows[[name]] <- model.matrix(~ rows[[name]])[, -1]
}
model <- as.formula(paste("y ~ 0 + visit:group", extra_terms, "+ us(visit | subject)"))
suppressMessages(library(mmrm))

method <- if (startsWith(vcov_type, "Kenward")) "Kenward-Roger" else "Satterthwaite"
fit_model <- function() mmrm(model, rows, method = method, vcov = vcov_type)
seconds <- Inf
for (run_index in seq_len(run_count)) {
  timing <- system.time(fit <- fit_model())
  seconds <- min(seconds, timing[["elapsed"]])
}

coefficient_names <- names(coef(fit))

test_contrast <- function(row, term, contrast) {
  result <- df_1d(fit, contrast)
  data.frame(row, term, estimate = result$est, se = result$se, df = result$df)
}

build_cell_indicator <- function(visit, group) {
  as.numeric(coefficient_names == paste0("visit", visit, ":group", group))
}

# Each group is compared with the last group, at each visit.
reference_group <- tail(levels(rows$group), 1)
test_difference <- function(visit, group) {
  contrast <- build_cell_indicator(visit, group) - build_cell_indicator(visit, reference_group)
  test_contrast(group, visit, contrast)
}

test_effect <- function(name) test_contrast("effect", name, as.numeric(coefficient_names == name))

cells <- expand.grid(visit = levels(rows$visit), group = head(levels(rows$group), -1))
effect_names <- grep("^visit", coefficient_names, value = TRUE, invert = TRUE)
differences <- Map(test_difference, cells$visit, cells$group)
effects <- lapply(effect_names, test_effect)
table <- do.call(rbind, c(differences, effects))
write.csv(cbind(table, seconds, version = format(packageVersion("mmrm"))), row.names = FALSE)
