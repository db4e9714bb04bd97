\name{fd_spline}
\alias{fd_spline}
\alias{fd_by_visit}
\alias{fd_local}
\alias{fd_local_fits}
\title{The Methods and Their Options}
\description{
\code{fd_spline} is the default: a smooth curve with bands, whose smoothing is never set by hand.
\code{fd_by_visit} is \code{method = "visits"}: a mean for each scheduled visit, with no smoothing
and no borrowing. For a Gaussian outcome it is the mixed model for repeated measures, with an
unstructured covariance, REML and Satterthwaite's degrees of freedom; otherwise the marginal model.
\code{fd_local} is the local polynomial estimator of Cai, Kim and Pu (2024). It gives the curve
only, without bands, weights or covariates. \code{fd_local_fits} lists its regressions.
}
\usage{
fd_spline(period = NULL)

fd_by_visit(errors = "auto")

fd_local(degree = 1, repeats = 20, design = NULL, difference_degree = NULL,
         bandwidth = NULL, source_bandwidth = NULL, difference_bandwidth = NULL)

fd_local_fits(fit, data)
}
\arguments{
\item{period}{The length of a cycle after which the curve repeats: a number in the units of
  \code{t}, or for dates and durations a \code{difftime} or a unit such as \code{"year"}.}
\item{errors}{\code{"model"}, from the covariance that the groups share, or \code{"sandwich"}, from
  the subjects' or clusters' own residuals. By default the model's for a Gaussian outcome without
  weights, clusters or pairs, unless the groups clearly differ in spread and that misstates an error.}
\item{degree}{Of the polynomials fitted to a mean: 0 to 5.}
\item{repeats}{How many random splits of the target to average.}
\item{design}{\code{"common"} or \code{"independent"}. By default, the design detected.}
\item{difference_degree}{Of the polynomials fitted to the target's difference from the sources.
  By default, \code{degree}.}
\item{bandwidth, source_bandwidth, difference_bandwidth}{For the target alone, the sources and the
  difference: 1 over a number of intervals, or several of these to choose among.}
\item{fit}{A fit by the local method.}
\item{data}{The table that \code{fit} was made from. A fit keeps no rows of its sources.}
}
\value{
Options for the \code{method} of \code{\link{fdmean}}.

\code{fd_local_fits} gives a row for each coefficient of each interval's least-squares fit:
\code{repetition}, \code{stage}, the interval's \code{start}, \code{end} and \code{rows}, and the
\code{estimate} and \code{se} that go with a \code{power} of \code{(t - start) / (end - start)}.
}
\examples{
arctic <- fdmean(weather_curves(), "arctic", method = fd_spline(period = 365))
predict(arctic, c(1, 365))

study <- fd_simulate()
fit <- fdmean(study, "target", method = fd_local(degree = 2, repeats = 3))
head(fd_local_fits(fit, study))
}
