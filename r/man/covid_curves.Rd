\name{covid_curves}
\alias{covid_curves}
\alias{pbc_curves}
\alias{weather_curves}
\alias{growth_curves}
\title{Example Tables}
\description{
Four tables with the columns \code{subject}, \code{group}, \code{t} and \code{y}, and some more.
\describe{
\item{\code{covid_curves}}{Weekly COVID-19 deaths in the US states and 185 countries, March to July
  2020. \code{y} is \code{log(1 + rate)}, with the rate per 100,000 people.}
\item{\code{pbc_curves}}{Liver tests of 312 Mayo Clinic patients, by sex. \code{t} is years since
  enrolment, and \code{y} is \code{log(bilirubin)}.}
\item{\code{weather_curves}}{The mean temperature on each day of the year at 35 Canadian stations,
  by region.}
\item{\code{growth_curves}}{The length in centimetres of 197 children in Lima, by sex. \code{t} is
  age in days.}
}
}
\usage{
covid_curves()

pbc_curves()

weather_curves()

growth_curves()
}
\value{A data frame.}
\source{
The tables come with the Python package. Its \file{data/README.md} gives their origins and licences.
}
\examples{
head(covid_curves())
fd_describe(weather_curves())
}
