\name{fd_compare}
\alias{fd_compare}
\alias{fd_windows}
\alias{fd_curves}
\alias{print.fdmean_comparison}
\alias{summary.fdmean_comparison}
\title{Compare Two Groups}
\description{Finds whether two groups' mean curves differ, when, and by how much.}
\usage{
fd_compare(data, a, b, sources = NULL,
           subject = "subject", group = "group", t = "t", y = "y",
           weights = NULL, covariates = NULL, nested = FALSE,
           method = "spline", domain = NULL, seed = 0, progress = NULL,
           exposure = NULL, missing = NULL, scale = "difference",
           family = "auto", formula = NULL,
           baseline = NULL, cluster = NULL, paired = FALSE, skip_checks = NULL)

fd_windows(comparison, level = 0.95)

fd_curves(comparison)
}
\arguments{
\item{data, formula, subject, group, t, y, exposure, missing, skip_checks, family, weights, covariates, baseline, cluster, nested, method, domain, seed, progress}{As
  for \code{\link{fdmean}}. The local method has no uncertainty, and so cannot compare.}
\item{a, b}{The two groups. The result is \code{a} minus \code{b}, level included.}
\item{paired}{Whether an id in both groups is one subject, as in a crossover trial or for left
  against right. Some subjects may be in one group only.}
\item{scale}{\code{"difference"}; \code{"ratio"}, for the mean of \code{a} over that of \code{b}; or
  \code{"odds"}, for a binomial outcome's odds ratio.}
\item{sources}{What to borrow shape from, as for \code{\link{fdmean}}. By default, nothing.}
\item{comparison}{The result of \code{fd_compare}.}
\item{level}{The confidence level.}
}
\value{
\code{fd_compare} gives a \link[=predict.fdmean_curve]{curve} of class \code{fdmean_comparison},
with \code{groups} and the \code{p_value} of equal curves at every time.

\code{fd_windows} gives a row for each stretch in which the simultaneous band excludes no difference:
\code{start}, \code{end}, the \code{higher} group and the \code{largest} difference or ratio.

\code{fd_curves} gives the two groups' own curves, in a named list.
}
\seealso{\code{\link{fd_compare_all}} for three groups or more.}
\examples{
gap <- fd_compare(covid_curves(), "us-states", "europe")
gap$p_value
fd_windows(gap)
fd_peak(fd_curves(gap)$europe)
}
