\name{fd_predict_subjects}
\alias{fd_predict_subjects}
\title{Individual Curves}
\description{Each subject's own curve, from its visits and from what the group is like.}
\usage{fd_predict_subjects(fit, rows, t = NULL, level = 0.95, transform = NULL)}
\arguments{
\item{fit}{The result of \code{\link{fdmean}}.}
\item{rows}{Visits of subjects of the target group, old or new, under the fit's column names.}
\item{t, level, transform}{As in \code{\link{confint.fdmean_curve}}.}
}
\value{
A data frame: \code{subject}, \code{t}, \code{estimate}, \code{se}, \code{lower} and \code{upper}.
The interval is for the subject's smooth curve. A single new measurement varies more.
}
\examples{
fit <- fdmean(growth_curves(), "girls")
baby <- data.frame(subject = "new", t = c(10, 60, 120), y = c(49, 56, 61))
fd_predict_subjects(fit, baby, t = c(180, 365))
}
