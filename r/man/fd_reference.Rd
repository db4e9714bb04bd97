\name{fd_reference}
\alias{fd_reference}
\alias{print.fdmean_reference}
\title{Borrow from a Published Curve}
\description{
Makes a source out of a table of means, such as a growth chart. Pass it as \code{sources}, alone or
in a list with groups' labels and other fits. A fit lends the curve of its own rows.
}
\usage{
fd_reference(table, t = "t", y = "y", se = NULL, name = NULL, missing = NULL,
             skip_checks = NULL)
}
\arguments{
\item{table}{A data frame with a row for each time.}
\item{t, y}{The columns of times and of means: strings, bare names or expressions. Times must be of
  the same kind, and numbers in the same unit, as in the table to be fitted. The means may be in
  other units.}
\item{se}{The column of the means' standard errors. Without it, the curve only guides the estimate,
  and the band allows for another shape.}
\item{name}{What summaries and plots call it. By default, \code{"reference"}.}
\item{missing, skip_checks}{As for \code{\link{fdmean}}.}
}
\value{A list of class \code{fdmean_reference}.}
\examples{
covid <- covid_curves()
europe <- aggregate(y ~ t, covid[covid$group == "europe", ], mean)
americas <- fdmean(covid, "americas", sources = character())
sources <- list("asia", americas, fd_reference(europe, name = "Europe"))
fd_borrowing(fdmean(covid, "us-states", sources = sources))
}
