\name{fd_components}
\alias{fd_components}
\alias{fd_scores}
\alias{autoplot.fdmean_components}
\alias{plot.fdmean_components}
\alias{predict.fdmean_components}
\alias{print.fdmean_components}
\title{Functional Principal Components}
\description{
The main ways in which the target's subjects differ. A subject's curve is about the mean plus the
sum of its scores times these curves, on the scale of y.
}
\usage{
fd_components(fit, k = NULL)

fd_scores(components, rows)
}
\arguments{
\item{fit}{The result of \code{\link{fdmean}}.}
\item{k}{The number of components. By default, three.}
\item{components}{The result of \code{fd_components}.}
\item{rows}{Visits of subjects of the target group, old or new, under the fit's column names.}
}
\value{
\code{fd_components} gives a list that can be plotted. \code{curves} has the columns \code{t},
\code{PC1}, \code{PC2} and so on, each with mean square 1; \code{predict(components, t)} gives them
at other times. \code{variances} has each \code{component}'s \code{variance}, and its \code{share}
of the variance between subjects' curves.

\code{fd_scores} gives a row for each \code{subject}, with its expected scores given its visits.
}
\examples{
growth <- growth_curves()
parts <- fd_components(fdmean(growth, "girls"), 2)
parts$variances
head(fd_scores(parts, growth[growth$group == "girls", ]))
plot(parts)
}
