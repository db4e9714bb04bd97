\name{fd_peak}
\alias{fd_peak}
\alias{fd_crossing}
\alias{fd_change}
\alias{fd_area}
\alias{fd_derivative}
\title{Peaks, Crossings, Changes, Areas and Slopes}
\description{Summaries of any curve, each with its uncertainty.}
\usage{
fd_peak(x, between = NULL, level = 0.95, lowest = FALSE, transform = NULL)

fd_crossing(x, value, between = NULL, level = 0.95)

fd_change(x, a = NULL, b = NULL, level = 0.95, transform = NULL)

fd_area(x, a = NULL, b = NULL, per = NULL, level = 0.95, transform = NULL)

fd_derivative(x, per = NULL)
}
\arguments{
\item{x}{A \link[=predict.fdmean_curve]{curve}.}
\item{between}{The two times between which to look. By default, the target's range.}
\item{level}{The confidence level.}
\item{lowest}{Whether to find the lowest point instead.}
\item{value}{A height, in the units of the curve.}
\item{a, b}{The first and last time. By default, the ends of the target's range. On a cycle, the
  way from \code{a} to \code{b} is always forwards.}
\item{transform}{As in \code{\link{confint.fdmean_curve}}; \code{exp} gives a fold change, or the
  peak or area of the transformed curve.}
\item{per}{For dates and durations, the unit of time: \code{"day"} (the default), \code{"week"},
  \code{"year"} and so on.}
}
\value{
\describe{
\item{\code{fd_peak}}{One row: \code{time} and \code{height}, each with its \code{_lower} and
  \code{_upper} limit, and \code{at_edge} if the point is an end of the range. On a cycle, a lower
  limit of time above the upper one means that the interval wraps.}
\item{\code{fd_crossing}}{A row for each crossing: the times \code{estimate}, \code{lower} and
  \code{upper}, the \code{direction}, and \code{open_ended} if the range cut the interval.}
\item{\code{fd_change}, \code{fd_area}}{One row: \code{start}, \code{end}, \code{estimate},
  \code{se}, \code{lower} and \code{upper}. Each has a \code{p_value}, but for the area of a mean that
  cannot be negative. An area over dates or durations names its unit in \code{per}.}
\item{\code{fd_derivative}}{The rate of change, as a curve of its own.}
}
}
\examples{
fit <- fdmean(covid_curves(), target = "us-states")
fd_peak(fit)
fd_crossing(fit, 0.5)
fd_change(fit, "2020-03-14", "2020-04-18")
fd_area(fit, per = "week")
fd_peak(fd_derivative(fit, per = "week"))
}
