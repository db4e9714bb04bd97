\name{fd_save}
\alias{fd_save}
\alias{fd_load}
\title{Share a Result, With R or Python}
\description{
\code{fd_save} writes versioned JSON with no ids and no rows. Python's \code{fdmean.load} reads it,
and \code{fd_load} reads what either language wrote. To keep a fit with its rows, which
\code{\link{fd_validate}} needs, use \code{\link{saveRDS}}.
}
\usage{
fd_save(x, path)

fd_load(path)
}
\arguments{
\item{x}{A fit or a comparison.}
\item{path}{The file.}
}
\details{
The file keeps a time zone, but not R's unit of a \code{difftime}: durations come back in days.
}
\value{The fit or the comparison; from \code{fd_save}, invisibly.}
\examples{
path <- tempfile(fileext = ".json")
fd_save(fdmean(pbc_curves(), "men"), path)
predict(fd_load(path), 1:3)
unlink(path)
}
