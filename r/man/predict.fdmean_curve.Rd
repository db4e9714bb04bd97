\name{predict.fdmean_curve}
\alias{predict.fdmean_curve}
\alias{confint.fdmean_curve}
\alias{as.data.frame.fdmean_curve}
\alias{print.fdmean_curve}
\alias{summary.fdmean_curve}
\alias{tidy.fdmean_curve}
\alias{glance.fdmean_fit}
\alias{glance.fdmean_comparison}
\title{A Curve's Values and Confidence Band}
\description{
A curve is a fit, a comparison, or what \code{\link{fd_derivative}}, \code{\link{fd_target_only}}
or \code{\link{fd_curves}} makes of one. Intervals take the subject as the sampling unit.
}
\usage{
\method{predict}{fdmean_curve}(object, t = newdata, newdata = NULL, se.fit = FALSE,
        interval = "none", level = 0.95, type = "response", ...)

\method{confint}{fdmean_curve}(object, parm = NULL, level = 0.95, t = parm,
        simultaneous = FALSE, transform = NULL, ...)

\method{as.data.frame}{fdmean_curve}(x, row.names = NULL, optional = FALSE, t = NULL, ...,
        stringsAsFactors = FALSE)
}
\arguments{
\item{object, x}{A curve.}
\item{t, newdata, parm}{Times inside the domain, in the class of the time column or as text, or a
  data frame with that column. By default, a fine grid over the target's rows. On that grid a
  \code{Date} can fall partway through a day.}
\item{se.fit}{Whether to give standard errors too.}
\item{interval}{\code{"none"} or \code{"confidence"}, which is pointwise and for the group's mean.}
\item{type}{Only \code{"response"}: the curve is always the mean of \code{y}.}
\item{level}{The confidence level.}
\item{simultaneous}{Whether the band should hold the whole curve at once.}
\item{transform}{A vectorised function that only rises or only falls. \code{exp} turns means of
  logarithms into geometric means, and their differences into ratios.}
\item{row.names, optional, stringsAsFactors}{Not used.}
\item{...}{For \code{as.data.frame}, arguments of \code{confint}.}
}
\value{
\code{predict} gives a numeric vector, and warns of times with no target rows nearby. Given a data
frame, a fit uses its covariates, gives a missing value where one is missing, and warns of rows from
another group. A missing time gives \code{NA}. With an \code{interval} it is a matrix of \code{fit},
\code{lwr} and \code{upr}, and with \code{se.fit} a list of \code{fit} and \code{se.fit}.

Given names of coefficients as \code{parm}, \code{confint} gives their limits as a matrix. Otherwise
it gives a data frame: \code{t}, \code{estimate}, \code{se}, \code{lower},
\code{upper}; \code{followed}, the subjects between whose first and last visits \code{t} lies;
\code{extrapolated}; and \code{sources_only}, where the shape rests on the sources alone.
So does \code{as.data.frame}, which for the local method gives the first two
columns only.

With the \pkg{generics} package, \code{tidy(x, conf.int = TRUE, conf.level = 0.95, ...)} gives
that table under \pkg{broom}'s names, and \code{glance} gives one row about a fit or a comparison.
}
\examples{
fit <- fdmean(covid_curves(), target = "us-states")
predict(fit, as.Date(c("2020-04-18", "2020-06-20")))
confint(fit, "2020-04-18", simultaneous = TRUE, transform = expm1)
head(as.data.frame(fit))
if (requireNamespace("generics", quietly = TRUE)) generics::glance(fit)
}
