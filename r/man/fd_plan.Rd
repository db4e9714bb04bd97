\name{fd_plan}
\alias{fd_plan}
\title{Plan a Study}
\description{What future studies of the target would achieve, with a fit as their pilot. With a
comparison as the pilot: the power of a two-arm study that has its visits, spread, dropout,
adjustments and sizes of clusters.}
\usage{
fd_plan(fit, subjects = NULL, visits = NULL, design = NULL,
        difference = NULL, at = NULL, power = 0.8, level = 0.95)
}
\arguments{
\item{fit}{The result of \code{\link{fdmean}} or \code{\link{fd_compare}}.}
\item{subjects, visits}{The numbers of subjects, and of visits for each, to try in every
  combination. For a comparison, the subjects in each group: by default the least that gives
  \code{power}.}
\item{design}{\code{"common"} for one even schedule, or \code{"independent"} for random times. By
  default, both.}
\item{difference}{For a comparison, which keeps its own visits and design: the true
  difference at every time, or several. On a scale of ratios, the ratio.}
\item{at}{The time at which it is tested. By default the test is the average of
  \code{\link{fd_tests}}.}
\item{power}{The power wanted, if \code{subjects} is not given.}
\item{level}{One less the size of the two-sided test.}
}
\value{
A data frame that can be plotted, with a row for each study with and without \code{sources}: the
expected mean squared \code{error}, the mean \code{width} of the 95\% band, and the change from
first to last time that is \code{detectable} with 80\% power at the 5\% level. \code{floor} is the
error with very many visits. \code{enough_visits} marks studies whose error and width are both
within a quarter of what very many visits give.

For a comparison, its columns are \code{subjects}, \code{difference}, the expected \code{se} and the
\code{power}.
}
\examples{
fit <- fdmean(pbc_curves(), "men")
plan <- fd_plan(fit, subjects = c(20, 80), visits = c(4, 16), design = "independent")
plan
plot(plan, measure = "width")

gap <- fd_compare(covid_curves(), "us-states", "europe")
fd_plan(gap, difference = 0.4)
}
