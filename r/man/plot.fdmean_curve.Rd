\name{plot.fdmean_curve}
\alias{plot.fdmean_curve}
\alias{lines.fdmean_curve}
\alias{plot.fdmean_trajectories}
\alias{plot.fdmean_borrowing}
\alias{plot.fdmean_plan}
\alias{plot.fdmean_power}
\alias{autoplot.fdmean_curve}
\alias{autoplot.fdmean_trajectories}
\alias{autoplot.fdmean_borrowing}
\alias{autoplot.fdmean_plan}
\alias{autoplot.fdmean_power}
\alias{fd_plot_data}
\title{Plots}
\description{
A fit is drawn with its band, its rows, the target-only curve and the sources' means. A comparison
adds its simultaneous band and shades its windows. With \pkg{ggplot2}, \code{autoplot} takes the
same objects and named arguments. It maps colour and fill to the groups, so scales, \code{xlim} and
\code{facet_wrap(~group)} can be added. \code{lines} adds a curve and its band to a base plot.
}
\usage{
\method{plot}{fdmean_curve}(x, level = 0.95, simultaneous = FALSE, transform = NULL,
     curves = FALSE, layers = NULL, style = "colour", residuals = NULL, ...)

\method{lines}{fdmean_curve}(x, ...)

\method{plot}{fdmean_trajectories}(x, style = "colour", ...)

\method{plot}{fdmean_borrowing}(x, style = "colour", ...)

\method{plot}{fdmean_plan}(x, measure = "error", style = "colour", ...)

\method{plot}{fdmean_power}(x, style = "colour", ...)

fd_plot_data(x, level = 0.95, simultaneous = FALSE, transform = NULL)
}
\arguments{
\item{x}{A curve, or the result of \code{\link{fd_trajectories}}, \code{\link{fd_borrowing}} or
  \code{\link{fd_plan}}.}
\item{level, simultaneous, transform}{As in \code{\link{confint.fdmean_curve}}.}
\item{curves}{For a comparison, whether to draw the two groups' curves in place of their difference.}
\item{layers}{What to draw beside the curve and its band: any of \code{"rows"}, \code{"sources"},
  \code{"target_only"}, \code{"observed"}, \code{"counts"}, \code{"simultaneous"}, \code{"windows"}
  and \code{"marks"}, or \code{character()} for none. By default all of them, or the last three for
  a journal and for two curves.}
\item{style}{\code{"colour"}, or \code{"journal"} for greys and dashes with no title.}
\item{residuals}{\code{"time"} or \code{"fitted"}, to check a fit: its residuals are drawn against
  these, with their means in bins and 95\% intervals.}
\item{measure}{\code{"error"}, \code{"width"} or \code{"detectable"}.}
\item{...}{For \code{plot} and \code{lines}: \code{col}, \code{lwd} and \code{lty} for the main
  curves, one value for each group, and \code{band = FALSE}. For \code{plot} also \code{main},
  \code{sub}, \code{xlab}, \code{ylab}, \code{xlim}, \code{ylim}, \code{log}, \code{add},
  \code{legend = FALSE}, and graphical parameters for the axes and titles, such as \code{las}.}
}
\value{
\code{plot} gives \code{x} invisibly, and \code{autoplot} a ggplot. \code{fd_plot_data} gives the
tables that both draw for a curve, in a named list.
}
\examples{
fit <- fdmean(covid_curves(), target = "us-states")
plot(fit, transform = expm1, ylab = "Deaths per 100,000")
abline(v = as.Date("2020-05-25"), lty = 3)
plot(fit, style = "journal", layers = "counts")
lines(fd_target_only(fit), lty = 2, band = FALSE)
names(fd_plot_data(fit))
if (requireNamespace("ggplot2", quietly = TRUE)) ggplot2::autoplot(fd_borrowing(fit))
}
