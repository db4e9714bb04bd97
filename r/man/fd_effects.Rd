\name{fd_effects}
\alias{fd_effects}
\title{The Effects of Covariates}
\description{The additive effect of each covariate in a fit or a comparison.}
\usage{fd_effects(x, level = 0.95)}
\arguments{
\item{x}{A fit or a comparison.}
\item{level}{The confidence level.}
}
\value{
A row for each \code{term}: \code{estimate}, \code{se}, \code{lower}, \code{upper},
\code{p_value} and \code{scale}. The scale is \code{"difference"}, \code{"log odds ratio"} or
\code{"log ratio"}, by family.
}
\examples{
fd_effects(fdmean(pbc_curves(), "men", covariates = c(age, treatment)))
}
