run_check("a tibble or a data table gives the same fit as a data frame", {
  expect_same_curve(fdmean(tibble::as_tibble(study), "target"))
  expect_same_curve(fdmean(data.table::as.data.table(study), "target"))
})

run_check("columns can be strings, bare names or variables", {
  renamed <- setNames(study, c("id", "arm", "time of visit", "score"))
  expect_same_curve(fdmean(renamed, "target",
    subject = id, group = arm, t = `time of visit`, y = score
  ))
  names <- c("id", "arm")
  score <- 1:3 # A variable that holds no column name does not hide the column.
  expect_same_curve(fdmean(renamed, "target",
    subject = names[1], group = names[2], t = "time of visit", y = score
  ))
  expect_same_curve(fdmean(setNames(study, c("Subject", "GROUP ", "t", "y")), "target"))
  expect_data_error(fdmean(study, "target", y = mean(y)), "expression-length", "`mean(y)`")
})

run_check("a caller's argument takes precedence over a column of the same name", {
  study$twice <- 2 * study$y
  predict_outcome <- function(y, weights = NULL) {
    predict(fdmean(study, "target", y = y, weights = weights), 0.5)
  }
  expected <- predict(fdmean(study, "target", y = "twice"), 0.5)
  expect_equal(expected, 2 * predict(study_fit, 0.5), tolerance = 1e-5)
  expect_identical(predict_outcome("twice"), expected)
  expect_identical(predict_outcome(twice), expected)
  expect_data_error(predict_outcome("twise"), "unknown-column", "'twise'", "'twice'")
  expect_data_error(predict_outcome(twise), "unknown-column", "'twise'")
  predict_at_times <- function(t) predict(fdmean(study, "target", t = t), t)
  expect_identical(predict_at_times(study_times), predict(study_fit, study_times))
  column <- "twice"
  expect_identical(predict(lapply("target", fdmean, data = study, y = column)[[1]], 0.5), expected)
  get_terms <- function(covariates) fd_effects(fdmean(pbc, "men", covariates = covariates))$term
  expect_identical(get_terms(c("age", "stage")), c("age", "stage"))
})

run_check("list and matrix columns are accepted only if they are unused", {
  study$notes <- I(as.list(study$y))
  study$pair <- cbind(study$t, study$y)
  expect_same_curve(fdmean(study, "target"))
  expect_data_error(fdmean(study, "target", y = pair), "compound-values", "'pair'")
  expect_data_error(fdmean(as.matrix(study[1:4]), "target"), "not-a-data-frame", "matrix")
})

run_check("NA in an integer column is missing", {
  counts <- transform(study, y = as.integer(round(100 * y)))
  counts$y[c(2, 90)] <- NA
  fit <- fdmean(counts, "target")
  expect_same_curve(fit, fdmean(counts[-c(2, 90), ], "target"))
  expect_identical(fit$groups$dropped, c(1L, 1L, 0L))
  counts$subject[5] <- NA
  expect_data_error(fdmean(counts, "target"), "missing-subject", "'subject'", "row 5")
})

run_check("NA in a logical column is missing", {
  events <- transform(study, y = y > 1, group = group == "target")
  events$y[3] <- NA
  fit <- fdmean(events, TRUE)
  expect_same_curve(fit, fdmean(transform(events[-3, ], y = as.numeric(y)), TRUE))
  expect_identical(fit$groups$group, c(TRUE, FALSE))
  events$group[7] <- NA
  expect_data_error(fdmean(events, TRUE), "missing-group", "'group'", "row 7")
})

run_check("NA in a character column is missing, and the string NA is a label", {
  study$group[study$group == "s1"] <- "NA"
  expect_identical(fd_describe(study)$group, c("NA", "s2", "target"))
  study$group[4] <- NA
  expect_data_error(fdmean(study, "target"), "missing-group", "'group'", "row 4")
  study$group <- addNA(study$group)
  expect_data_error(fdmean(study, "target"), "missing-group", "'group'", "row 4")
})

run_check("groups and covariate levels follow the order of a factor's levels", {
  study$group <- factor(study$group, c("s2", "unused", "target", "s1"))
  expect_identical(fd_describe(study)$group, c("s2", "target", "s1"))
  expect_identical(fd_borrowing(fdmean(study, study$group[1]))$source, c("s2", "s1"))
  pbc$treatment <- factor(pbc$treatment, c("placebo", "penicillamine"))
  effects <- fd_effects(fdmean(pbc, "men", covariates = treatment))
  expect_identical(effects$term, "treatment[penicillamine]")
})

run_check("labels that are not ASCII, or that resemble R code, stay text", {
  labels <- c(target = "Z\u00fcrich", s1 = "\u6771\u4eac", s2 = "\"); stop('run'); (\"")
  outcome_name <- "gr\u00f6\u00dfe"
  study$group <- unname(labels[study$group])
  names(study)[4] <- outcome_name
  fit <- fdmean(study, iconv(labels[["target"]], "UTF-8", "latin1"), y = outcome_name)
  expect_setequal(fit$groups$group, labels)
  expect_printed_values(fit, outcome_name, labels[["target"]])
  expect_equal(predict(fit, study_times), predict(study_fit, study_times), tolerance = 1e-6)
})

run_check("a double with an integer value is accepted as an integer", {
  double_fit <- fdmean(study, "target", method = fd_local(degree = 2, repeats = 3), seed = 3)
  integer_fit <- fdmean(study, "target", method = fd_local(degree = 2L, repeats = 3L), seed = 3L)
  expect_identical(double_fit, integer_fit)
  study$group <- match(study$group, c("s1", "s2", "target"))
  expect_same_curve(fdmean(study, 3))
  expect_data_error(fdmean(study, 3, seed = 1.5), "invalid-argument", "seed", "1.5")
})

run_check("a grouped tibble is pooled only with group = NULL", {
  as_grouped_df <- function(data, name) {
    groups <- tibble::as_tibble(unique(data[name]))
    groups$.rows <- unname(split(seq_len(nrow(data)), match(data[[name]], groups[[name]])))
    structure(data, groups = groups, class = c("grouped_df", "tbl_df", "tbl", "data.frame"))
  }
  ungrouped <- setNames(study, c("subject", "arm", "t", "y"))
  grouped <- as_grouped_df(ungrouped, "arm")
  expect_data_error(fdmean(grouped), "grouped-table", "group = 'arm'", "NULL")
  expect_same_curve(fdmean(grouped, "target", group = "arm"))
  expect_same_curve(fdmean(grouped, group = NULL), fdmean(ungrouped))
  expect_same_curve(fdmean(as_grouped_df(ungrouped, "subject")), fdmean(ungrouped, "all"))
})

run_check("a character covariate of numeric codes is categorical", {
  table <- fd_simulate(n_t = 30, m_t = 6, n_s = 0)
  table$x <- as.character(701 + table$subject %% 6)
  expect_length(coef(fdmean(table, covariates = "x")), 5)
})
