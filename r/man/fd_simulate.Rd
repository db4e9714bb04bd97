\name{fd_simulate}
\alias{fd_simulate}
\alias{fd_rates}
\title{The Paper's Simulated Studies and Rates}
\description{
\code{fd_simulate} draws a study from the model of Cai, Kim and Pu (2024): a group's mean, plus the
subject's own curve, plus noise. \code{fd_rates} gives their rates of mean squared error, without
constants. For the error to expect in a real study, use \code{\link{fd_plan}}.
}
\usage{
fd_simulate(design = "independent", n_t = 50, m_t = 10, n_s = 200, m_s = 40, seed = 0,
            mean = NULL, source_means = NULL, process = "brownian", noise = 1)

fd_rates(design, n_t, m_t, n_s = 0, m_s = 0, k = 1, alpha_m = 1, alpha_delta = 2)
}
\arguments{
\item{design}{\code{"common"} for a shared schedule, or \code{"independent"} for random times.}
\item{n_t, m_t}{The target's subjects, and visits per subject.}
\item{n_s, m_s}{The same for each source.}
\item{seed}{Fixes the table, including what \code{process} and \code{noise} draw in R.}
\item{mean}{The target's mean, a vectorised function of time. By default, the paper's.}
\item{source_means}{A list of such functions. By default, the paper's two.}
\item{process}{The subjects' departures from their mean: \code{"brownian"}, \code{NULL} for none, or
  a function that takes a matrix of times, a row for each subject, and returns one like it.}
\item{noise}{The standard deviation of Gaussian noise, or a function like \code{process}.}
\item{k}{The number of sources.}
\item{alpha_m, alpha_delta}{The smoothness of the means, and of their differences: about the number
  of derivatives.}
}
\value{
\code{fd_simulate} gives the columns \code{subject}, \code{group}, \code{t} and \code{y}.

\code{fd_rates} gives one row: the \code{conventional}, \code{transfer} and \code{minimax} rates,
the \code{regime}, whether borrowing \code{helps}, and the visits at the \code{transition} beyond
which only more subjects help.
}
\examples{
study <- fd_simulate("common", mean = sin, noise = function(t) rt(length(t), df = 4))
fd_describe(study)
fd_rates("common", n_t = 400, m_t = 5, n_s = 1000, m_s = 50, k = 2)
}
