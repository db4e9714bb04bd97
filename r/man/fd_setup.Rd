\name{fd_setup}
\alias{fd_setup}
\title{Build the Python Environment}
\description{
Makes a virtual environment under \code{tools::R_user_dir("fdmean")}, and installs the Python
package and its libraries in it. Run it once, and again after updating this package.
}
\usage{fd_setup(source = NULL, python = NULL)}
\arguments{
\item{source}{The folder of a checkout of fdmean, or its git URL, which may end in \code{@} and a
  tag or commit. By default, the checkout or repository that this package was installed from. A
  bare name is refused, because fdmean is not on PyPI.}
\item{python}{Python 3.11 or later, with which to make the environment anew. By default, the first
  on the \env{PATH}.}
}
\details{
Later sessions find the environment by themselves. A Python that you choose for \pkg{reticulate},
with \env{RETICULATE_PYTHON} for instance, comes first, and must have fdmean installed.
}
\value{The path of the environment's Python, invisibly.}
\examples{
# A name is refused, and nothing is installed.
try(fd_setup("fdmean"))

\dontrun{
fd_setup("~/src/fdmean")
}
}
