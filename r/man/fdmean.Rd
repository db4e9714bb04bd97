\name{fdmean}
\alias{fdmean}
\alias{print.fdmean_fit}
\alias{summary.fdmean_fit}
\title{Estimate One Group's Mean Curve}
\description{
Estimates the mean curve of a target group, and borrows its shape from the other groups as far as
they resemble it. The work is done in Python: run \code{\link{fd_setup}} once first.
}
\usage{
fdmean(data, target = NULL, sources = NULL,
       subject = "subject", group = "group", t = "t", y = "y",
       weights = NULL, covariates = NULL, nested = FALSE,
       method = "spline", domain = NULL, seed = 0, progress = NULL,
       exposure = NULL, missing = NULL, family = "auto", formula = NULL,
       baseline = NULL, cluster = NULL, skip_checks = NULL)

\method{print}{fdmean_fit}(x, ...)

\method{summary}{fdmean_fit}(object, ...)
}
\arguments{
\item{data}{A data frame, tibble or data.table with a row for each measurement. A grouped
  tibble needs \code{group}, which is \code{NULL} to pool its groups.}
\item{formula}{\code{y ~ time + covariates | subject}, in place of those four arguments. It may
  also come first or second, without its name. See the details.}
\item{target}{The group to estimate. Not needed when there is only one, or no group column.}
\item{sources}{What to borrow from: groups' labels, a fit of other rows, a \code{\link{fd_reference}},
  or a list of any of these. By default all the other groups; \code{character()} for none.}
\item{subject, group, t, y}{Columns, as strings, bare names, variables that hold a name, or
  expressions such as \code{log(weight)} and \code{\{\{ column \}\}}. Groups with haven's value
  labels go by their labels or their codes. Time may be numbers, \code{Date}, \code{POSIXct} or \code{difftime}.}
\item{exposure}{A column of time at risk or population for counts, or of trials for successes. The
  curve is then a rate or a share.}
\item{missing}{Codes that mean missing in \code{y} and \code{t}, such as \code{c(999, -99)}, or for
  each on its own: \code{list(y = 9)}. \code{numeric()} says that there are none. By default, a
  likely code is refused. Whatever \code{is.na} marks is always missing.}
\item{skip_checks}{The names of input checks to turn off, such as \code{"midnight"}. A check's error
  or warning gives its name, in the message and as the condition's \code{code}.}
\item{family}{\code{"auto"}, \code{"gaussian"}, \code{"binomial"}, \code{"poisson"} or
  \code{"positive"}. R's \code{gaussian}, \code{binomial} and \code{poisson} serve too, with their
  default links. With the binomial family, the second level of a two-level factor is the event.
  The curve is always the population's mean of \code{y}.}
\item{weights}{A column of sampling weights, one value for each subject, on any scale.
  Name the \code{exposure} column to estimate the pooled rate, total \code{y} over total exposure,
  in place of the mean of the subjects' rates. That column may change with time.}
\item{covariates}{Columns with additive effects, such as \code{c(age, sex)}. The curve is then that
  of the target's average covariates. A factor's first level is its reference. Codes with haven's
  value labels are levels too.}
\item{baseline}{A time. Each subject's value there adjusts its later visits, with an effect that
  changes over time. The curve covers the later visits. Subjects without such a value are left out,
  and counted in the summary. With one later visit, this is the analysis of covariance.}
\item{cluster}{A column of sampling units above the subject, such as sites, schools or litters.
  They may lie within a group or span groups.}
\item{nested}{Whether ids start again in each group. If not, an id in two groups is refused.}
\item{method}{\code{"spline"}, \code{"visits"}, \code{"local"}, or the result of
  \code{\link{fd_spline}}, \code{\link{fd_by_visit}} or \code{\link{fd_local}}.}
\item{domain}{The first and last time at which the curve is defined; \code{NA} leaves an end to the
  rows. Rows outside are left out and counted.}
\item{seed}{Fixes every random choice. R's own random numbers are neither used nor disturbed.}
\item{progress}{Whether to show progress. By default, only on long work in a terminal.}
\item{x, object}{A fit.}
\item{...}{Not used.}
}
\details{
The first term of a formula is the time, and any others are covariates. Arithmetic goes in
\code{I()}, and there are no interactions. An expression is worked out again for new rows, unless it
depends on other rows, as \code{age - mean(age)} does. Codes in \code{missing} apply both to the
columns that it reads and to its result.

Outside a formula, when a name is both a column and a variable, the variable wins if it holds the name of a column, or
if it is a string or \code{NULL} that belongs to the calling function.
}
\section{Conditions}{
Every error has the class \code{fdmean_error}. One about a table or an argument is also a
\code{fdmean_data_error}, one about a file a \code{fdmean_file_error}, and one about finding Python
a \code{fdmean_setup_error}. A doubt about a fit is a \code{fdmean_fit_warning}. Messages count
rows from 1, so \dQuote{row 7} is \code{data[7, ]}.
}
\value{
A list of class \code{fdmean_fit}, which is also a \link[=predict.fdmean_curve]{curve}. Its
\code{groups} is the \code{\link{fd_describe}} table of the rows used, the target first. It is plain
data that \code{\link{saveRDS}} can keep, and it includes the target's measurements.

\code{summary} gives a list with the \code{title}, the \code{notes} by topic, the printed
\code{text} and \code{groups}. Where there is no Python, \code{print} gives a shorter account.
}
\references{
Cai, T. T., Kim, D. and Pu, H. (2024). Transfer learning for functional mean estimation: phase
transition and adaptive algorithms. \emph{The Annals of Statistics}.
}
\seealso{
\code{\link{fitted.fdmean_curve}},
\code{\link{confint.fdmean_curve}}, \code{\link{plot.fdmean_curve}}, \code{\link{fd_borrowing}},
\code{\link{fd_compare}}, \code{\link{fd_peak}}, \code{\link{fd_predict_subjects}},
\code{\link{fd_plan}}, \code{\link{fd_save}}
}
\examples{
fit <- fdmean(covid_curves(), target = "us-states")
fit

men <- fdmean(pbc_curves(), "men", t = day, y = albumin, covariates = c(age, treatment))
men$groups

fdmean(log(weight) ~ Time | Chick, ChickWeight, group = Diet, target = "4")
}
