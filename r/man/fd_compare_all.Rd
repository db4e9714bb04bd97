\name{fd_compare_all}
\alias{fd_compare_all}
\alias{print.fdmean_comparisons}
\alias{summary.fdmean_comparisons}
\alias{confint.fdmean_comparisons}
\alias{plot.fdmean_comparisons}
\alias{autoplot.fdmean_comparisons}
\alias{as.data.frame.fdmean_comparisons}
\alias{coef.fdmean_comparisons}
\alias{fitted.fdmean_comparisons}
\alias{residuals.fdmean_comparisons}
\alias{tidy.fdmean_comparisons}
\alias{vcov.fdmean_comparisons}
\title{Compare Three Groups or More}
\description{
Fits the groups in one model, and sets each against a reference or compares all pairs. The chance of
any false alarm is held at the level of one test.
}
\usage{
fd_compare_all(data, reference = NULL, groups = NULL, sources = NULL,
               subject = "subject", group = "group", t = "t", y = "y",
               weights = NULL, covariates = NULL, nested = FALSE,
               method = "spline", domain = NULL, seed = 0, progress = NULL,
               exposure = NULL, missing = NULL, scale = "difference",
               family = "auto", baseline = NULL, cluster = NULL, paired = FALSE,
               formula = NULL, skip_checks = NULL)

\method{confint}{fdmean_comparisons}(object, parm = NULL, level = 0.95, t = parm,
        simultaneous = FALSE, transform = NULL, ...)

\method{plot}{fdmean_comparisons}(x, which = NULL, curves = FALSE, level = 0.95,
     simultaneous = FALSE, transform = NULL, style = "colour", ...)
}
\arguments{
\item{data, formula, subject, group, t, y, exposure, missing, skip_checks, family, weights, covariates, baseline, cluster, paired, nested, method, domain, seed, progress, scale, sources}{As
  for \code{\link{fd_compare}}. In \code{confint}, \code{t} holds the times to report.}
\item{reference}{The group that each of the others is set against. By default, every pair is compared.}
\item{groups}{The groups to compare, in order, up to 12. By default, all but the sources.}
\item{x, object}{The result of \code{fd_compare_all}.}
\item{which}{The names of the comparisons to draw or, with \code{curves}, of the groups. By default, all.}
\item{curves}{Whether to draw the groups' own curves in place of the comparisons.}
\item{parm, level, simultaneous, transform, style, ...}{As for \code{\link{confint.fdmean_curve}} and
  \code{\link{plot.fdmean_curve}}.}
}
\value{
A list of class \code{fdmean_comparisons}, with the overall \code{p_value} of equal curves in all
groups, the table of \code{groups}, and the \code{comparisons}. Each of those is as from
\code{\link{fd_compare}}, and is named after its first group or, without a reference, as
\code{"a - b"}. Its tests, adjusted p-values, windows and simultaneous band allow for all the
comparisons. Pointwise intervals do not.

\code{\link{fd_visits}}, \code{\link{fd_tests}}, \code{\link{fd_windows}} and \code{confint} give
one table for all the comparisons, with their groups in the columns \code{a} and \code{b}.
\code{as.data.frame}, \code{tidy}, \code{coef}, \code{vcov}, \code{\link{fd_curves}}, \code{\link{fd_effects}} and \code{\link{fd_save}} work too.
}
\examples{
diets <- fd_compare_all(weight ~ Time | Chick, ChickWeight, group = Diet, reference = "1")
diets
fd_windows(diets$comparisons[["3"]])
plot(diets)
}
