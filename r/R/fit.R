# The fit of one group, and its summary.

#' Estimate One Group's Mean Curve
#'
#' Estimates the mean curve of a target group. The estimate borrows its shape from the other groups
#' to the extent that they resemble the target. The computation runs in Python, so run
#' [fd_setup()] once before the first call.
#'
#' @param data A data frame, tibble or data.table with one row for each measurement. A grouped
#'   tibble requires `group`; pass `group = NULL` to pool its groups.
#' @param target The group to estimate. It can be omitted when there is only one group, or no group
#'   column.
#' @param sources What to borrow from: group labels, a fit of other rows, a curve from
#'   [fd_reference()], or a list of any of these. The default is all the other groups. Pass
#'   `character()` to borrow nothing.
#' @param subject The column of subject ids. Any column can be given as a string, a bare name, a
#'   variable that holds a name, or an expression such as `log(weight)` or `{{ column }}`.
#' @param group The column of group labels. If it has haven's value labels, a group can be named by
#'   its label or by its code.
#' @param t The column of times: numbers, `Date`, `POSIXct` or `difftime`.
#' @param y The column of outcomes.
#' @param weights A column of sampling weights, with one value for each subject, on any scale. Name
#'   the `exposure` column here to estimate the pooled rate (total `y` over total exposure) instead
#'   of the mean of the subjects' rates. That column may change with time.
#' @param covariates Columns with additive effects, such as `c(age, sex)`. The curve is then
#'   evaluated at the target's average covariates. The first level of a factor is its reference.
#'   Codes with haven's value labels are treated as levels.
#' @param nested Whether subject ids restart in each group. If `FALSE`, an id that occurs in two
#'   groups is an error.
#' @param method `"spline"`, `"visits"`, `"local"`, or the result of [fd_spline()],
#'   [fd_by_visit()] or [fd_local()].
#' @param domain The first and last time at which the curve is defined. An end that is `NA` is taken
#'   from the data. Rows outside the domain are dropped and counted.
#' @param seed The seed of every random choice. R's own random number stream is neither used nor
#'   changed.
#' @param progress Whether to show a progress bar. By default, it is shown for long computations in
#'   a terminal.
#' @param exposure A column of time at risk or population size for counts, or of trials for
#'   successes. The curve is then a rate or a proportion.
#' @param missing Codes that stand for a missing value in `y` and `t`, such as `c(999, -99)`. Use a
#'   list, such as `list(y = 9)`, to give each column its own codes, and `numeric()` to state that
#'   there are none. By default, a value that looks like such a code is an error. Values for which
#'   `is.na()` is true are always missing.
#' @param family `"auto"`, `"gaussian"`, `"binomial"`, `"poisson"` or `"positive"`. R's `gaussian`,
#'   `binomial` and `poisson` are also accepted, with their default links. With the binomial family,
#'   the second level of a two-level factor is the event. The curve is always the population mean of
#'   `y`.
#' @param formula `y ~ time + covariates | subject`, which replaces those four arguments. It can
#'   also be passed unnamed, as the first or second argument.
#' @param baseline The time of the baseline visit. Each subject's value at that time adjusts its
#'   later visits, with an effect that changes over time, and the curve covers the later visits.
#'   Subjects without a baseline value are dropped and counted in the summary. With one later visit,
#'   this is the analysis of covariance.
#' @param cluster A column of sampling units above the subject, such as sites, schools or litters. A
#'   cluster may lie within one group or span several.
#' @param skip_checks The names of input checks to turn off, such as `"midnight"`. The error or
#'   warning of a check gives its name, both in the message and as the condition's `code`.
#' @param x,object A fit.
#' @param ... Not used.
#'
#' @details
#' The first term of a formula is the time, and any other terms are covariates. Put arithmetic
#' inside `I()`. Interactions are not supported. An expression is evaluated again for new rows,
#' unless it depends on other rows, as `age - mean(age)` does. The codes in `missing` apply both to
#' the columns that an expression reads and to its result.
#'
#' Outside a formula, a name can refer to both a column and a variable. The variable is used if it
#' holds the name of a column, or if it is a string or `NULL` defined in the calling function.
#' Otherwise the column is used.
#'
#' @section Conditions:
#' Every error has the class `fdmean_error`. An error about a table or an argument also has the
#' class `fdmean_data_error`, one about a file `fdmean_file_error`, and one about finding Python
#' `fdmean_setup_error`. A warning about a fit has the class `fdmean_fit_warning`. The `code` of a
#' condition, where it has one, is a stable identifier of the cause. Messages count rows from 1, so
#' "row 7" is `data[7, ]`.
#'
#' @return
#' `fdmean()` returns a list of class `fdmean_fit`, which is also a [curve][predict.fdmean_curve].
#' Its element `groups` is the [fd_describe()] table of the rows used, with the target first. The
#' fit is plain data that [saveRDS()] can store, and it includes the target's measurements.
#'
#' `summary()` returns a list with the `title`, the `notes` by topic, the printed `text` and
#' `groups`. If Python is not available, `print()` shows a shorter summary.
#'
#' @references
#' Cai, T. T., Kim, D. and Pu, H. (2024). Transfer learning for functional mean estimation: phase
#' transition and adaptive algorithms. *The Annals of Statistics*.
#'
#' @seealso [fitted.fdmean_curve()], [confint.fdmean_curve()], [plot.fdmean_curve()],
#'   [fd_borrowing()], [fd_compare()], [fd_peak()], [fd_predict_subjects()], [fd_plan()],
#'   [fd_save()]
#'
#' @examples
#' fit <- fdmean(covid_curves(), target = "us-states")
#' fit
#'
#' men <- fdmean(pbc_curves(), "men", t = day, y = albumin, covariates = c(age, treatment))
#' men$groups
#'
#' fdmean(log(weight) ~ Time | Chick, ChickWeight, group = Diet, target = "4")
#' @export
fdmean <- function(data, target = NULL, sources = NULL,
                   subject = "subject", group = "group", t = "t", y = "y",
                   weights = NULL, covariates = NULL, nested = FALSE,
                   method = "spline", domain = NULL, seed = 0, progress = NULL,
                   exposure = NULL, missing = NULL, family = "auto", formula = NULL,
                   baseline = NULL, cluster = NULL, skip_checks = NULL) {
  call_with_table(
    "fit",
    c(list(target = target), collect_estimation_options(environment())),
    parent.frame()
  )
}

#' @rdname fdmean
#' @export
summary.fdmean_fit <- function(object, ...) summarize_result(object, ...)

#' @rdname fdmean
#' @export
print.fdmean_fit <- function(x, ...) print_result(x)
