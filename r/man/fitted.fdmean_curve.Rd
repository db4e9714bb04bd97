\name{fitted.fdmean_curve}
\alias{fitted.fdmean_curve}
\alias{residuals.fdmean_curve}
\alias{nobs.fdmean_curve}
\alias{coef.fdmean_curve}
\alias{vcov.fdmean_curve}
\alias{formula.fdmean_curve}
\alias{getCall.fdmean_curve}
\alias{update.fdmean_curve}
\alias{augment.fdmean_curve}
\title{Fitted Values, Residuals, Coefficients and Refitting}
\description{
R's usual questions of a model. Fitted values and residuals are for a fit, and the rest for a fit or
a comparison.
}
\usage{
\method{fitted}{fdmean_curve}(object, ...)

\method{residuals}{fdmean_curve}(object, type = "response", ...)

\method{nobs}{fdmean_curve}(object, ...)

\method{coef}{fdmean_curve}(object, ...)

\method{vcov}{fdmean_curve}(object, ...)

\method{formula}{fdmean_curve}(x, ...)

\method{update}{fdmean_curve}(object, formula., ..., evaluate = TRUE)
}
\arguments{
\item{object, x}{A fit or a comparison.}
\item{type}{Only \code{"response"}: \code{y} less its fitted value.}
\item{formula.}{Changes to the formula, such as \code{. ~ . + age}.}
\item{...}{For \code{update}, the arguments to change, by name.}
\item{evaluate}{Whether to fit, or to return the call.}
}
\value{
\code{fitted} gives the group's mean at the time and covariates of each of the target's rows in use,
in the table's order and under its row names. With an exposure it is the expected count. A subject's
own level stays in \code{residuals}. \code{nobs} counts those rows, or both compared groups' rows.

\code{coef} and \code{vcov} give the covariates' effects on the link scale, as in
\code{\link{fd_effects}}, and their covariance. They are empty if there are no covariates.

With the \pkg{generics} package,
\code{augment(x, data = NULL, newdata = NULL, se_fit = FALSE, interval = "none", conf.level = 0.95)}
gives the target's rows of \code{data} with \code{.fitted} and \code{.resid}, and on request
\code{.se.fit}, \code{.lower} and \code{.upper}. By default, \code{data} is the table named in the
fit's call. For \code{newdata} it adds what \code{predict} gives.
}
\examples{
fit <- fdmean(albumin ~ day + age | subject, pbc_curves(), target = "men")
plot(fitted(fit), residuals(fit))
coef(update(fit, . ~ . + treatment))
}
