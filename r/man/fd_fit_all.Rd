\name{fd_fit_all}
\alias{fd_fit_all}
\alias{[.fdmean_fits}
\alias{as.data.frame.fdmean_fits}
\alias{autoplot.fdmean_fits}
\alias{confint.fdmean_fits}
\alias{plot.fdmean_fits}
\alias{predict.fdmean_fits}
\alias{tidy.fdmean_fits}
\alias{print.fdmean_fits}
\alias{summary.fdmean_fits}
\alias{coef.fdmean_fits}
\alias{fitted.fdmean_fits}
\alias{residuals.fdmean_fits}
\title{Fit Every Group}
\description{Estimates every group's mean curve, each borrowing shape from the others.}
\usage{
fd_fit_all(data, sources = NULL,
           subject = "subject", group = "group", t = "t", y = "y",
           weights = NULL, covariates = NULL, nested = FALSE,
           method = "spline", domain = NULL, seed = 0, progress = NULL,
           exposure = NULL, missing = NULL, family = "auto", formula = NULL,
           baseline = NULL, cluster = NULL, skip_checks = NULL)

\method{confint}{fdmean_fits}(object, parm = NULL, level = 0.95, t = parm, ...)

\method{predict}{fdmean_fits}(object, newdata = NULL, t = newdata, se.fit = FALSE,
        interval = "none", level = 0.95, ...)

\method{plot}{fdmean_fits}(x, level = 0.95, simultaneous = FALSE, transform = NULL,
     layers = NULL, style = "colour", same_scale = TRUE, ...)
}
\arguments{
\item{data, formula, subject, group, t, y, exposure, missing, skip_checks, family, weights, covariates, baseline, cluster, nested, method, domain, seed, progress}{As
  for \code{\link{fdmean}}, with the spline method only. In \code{confint}, \code{t} is the times.}
\item{sources}{What each group borrows from, apart from itself. By default, all the groups.}
\item{object, x}{The result of \code{fd_fit_all}.}
\item{parm, level, simultaneous, transform}{As in \code{\link{confint.fdmean_curve}}.}
\item{newdata, se.fit, interval}{As in \code{\link{predict.fdmean_curve}}.}
\item{layers, style}{As in \code{\link{plot.fdmean_curve}}.}
\item{same_scale}{Whether all panels have one range of y.}
\item{...}{Passed to the method for one fit.}
}
\value{
A list of fits, named by group, of class \code{fdmean_fits}. \code{confint}, \code{tidy} and
\code{as.data.frame} give all their bands in one data frame, with a column \code{group}, and
\code{\link{fd_borrowing}} all their sources. Ask one fit for its effects, fitted values or residuals.
\code{predict} answers each row of a table from its own group's fit, with \code{NA} where there is
none. Given times, it returns a list with each group's answer.
\code{plot} and \code{autoplot} draw a panel for each; choose some with \code{fits[labels]}.
\code{\link{fd_save}} writes them to one file.
}
\examples{
fits <- fd_fit_all(pbc_curves())
confint(fits, t = c(0, 5))
plot(fits)
fd_borrowing(fits$men)
}
