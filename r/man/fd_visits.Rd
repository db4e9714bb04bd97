\name{fd_visits}
\alias{fd_visits}
\alias{fd_tests}
\title{The Table of Visits, and Three Tests}
\description{The estimate at each scheduled visit; and whether two curves are equal, whether they
are parallel, and whether they differ on average.}
\usage{
fd_visits(x, t = NULL, level = 0.95, transform = NULL)

fd_tests(comparison, level = 0.95)
}
\arguments{
\item{x}{A \link[=predict.fdmean_curve]{curve}.}
\item{t}{Other times to report. They are needed if the subjects share no schedule.}
\item{level}{The confidence level.}
\item{transform}{As in \code{\link{confint.fdmean_curve}}.}
\item{comparison}{The result of \code{\link{fd_compare}}.}
}
\value{
\code{fd_visits} gives a row for each visit: \code{t}, the \code{subjects} seen, \code{estimate},
\code{se}, \code{df}, \code{lower} and \code{upper}. A comparison counts both groups. It adds the
\code{p_value} of no difference at that time, and \code{p_adjusted}, which allows for looking at all
times.

\code{fd_tests} gives a \code{p_value} for each \code{test}: \code{"equal"}, \code{"parallel"} and
\code{"average"}. The last also has \code{estimate}, \code{se}, \code{df}, \code{lower} and
\code{upper}, for the mean over the scheduled visits or, without a schedule, over time. For counts
and events the average ratio is the ratio of the two groups' averages; for other outcomes it is the
geometric mean. The tests exclude the constant baseline of a change score.
Each test has its own level, so choose one before seeing the data.
}
\examples{
gap <- fd_compare(covid_curves(), "us-states", "europe")
head(fd_visits(gap))
fd_tests(gap)
}
