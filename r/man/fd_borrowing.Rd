\name{fd_borrowing}
\alias{fd_borrowing}
\alias{fd_validate}
\alias{fd_target_only}
\title{What Was Borrowed, and Whether It Helped}
\description{
\code{fd_borrowing} says what each source gave. \code{fd_validate} tests on held-out target subjects
whether the sources help. \code{fd_target_only} is the curve without them.
}
\usage{
fd_borrowing(fit)

fd_validate(fit)

fd_target_only(fit)
}
\arguments{\item{fit}{The result of \code{\link{fdmean}}.}}
\value{
\describe{
\item{\code{fd_borrowing}}{A data frame that can be plotted, with a row for each \code{source}.
  \code{share} is its part of the borrowed shape, times the probability that borrowing is right.
  \code{distance} is the root mean square gap from the target's curve, and \code{roughness} the
  same after removing a straight line. \code{set_aside} marks a share under 1\% and under a tenth of
  an equal one. \code{lag} is how much later than the target the source runs.}
\item{\code{fd_validate}}{One row: the mean squared errors \code{with_sources} and
  \code{without_sources}, their \code{difference} with \code{se}, \code{lower} and \code{upper},
  the numbers of \code{subjects} and \code{folds}, and a \code{verdict}.}
\item{\code{fd_target_only}}{A \link[=predict.fdmean_curve]{curve}.}
}
}
\examples{
fit <- fdmean(fd_simulate(), "target")
fd_borrowing(fit)
fd_validate(fit)
confint(fd_target_only(fit), 0.5)
}
