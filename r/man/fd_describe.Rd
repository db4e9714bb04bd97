\name{fd_describe}
\alias{fd_describe}
\alias{fd_trajectories}
\alias{print.fdmean_trajectories}
\title{Look at a Table Before Fitting}
\description{Counts each group's subjects and rows, or draws their raw trajectories.}
\usage{
fd_describe(data, subject = "subject", group = "group", t = "t", y = "y",
            weights = NULL, covariates = NULL, nested = FALSE,
            exposure = NULL, missing = NULL, formula = NULL, skip_checks = NULL)

fd_trajectories(data, subject = "subject", group = "group", t = "t", y = "y",
                nested = FALSE, domain = NULL, transform = NULL,
                exposure = NULL, missing = NULL, formula = NULL,
                skip_checks = NULL)
}
\arguments{
\item{data, formula, subject, group, t, y, exposure, missing, skip_checks, weights, covariates, nested, domain}{As for
  \code{\link{fdmean}}.}
\item{transform}{A vectorised function to apply to \code{y} before drawing.}
}
\value{
\code{fd_describe} gives a row for each \code{group}: \code{subjects}, \code{rows} used, rows
\code{dropped} for missing values, \code{visits} per subject, \code{start}, \code{end}, and the
\code{design}, which is \code{"common"} if the subjects share a schedule.

\code{fd_trajectories} gives a list of tables that is drawn when it is printed or plotted. A large
study is thinned to about 400 subjects; the means and visit times use every row.
}
\examples{
fd_describe(growth_curves())
fd_trajectories(growth_curves(), y = weight)
}
