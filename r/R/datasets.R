# The example tables, which the Python package provides.

#' Example Tables
#'
#' @description
#' Each of these four tables has the columns `subject`, `group`, `t` and `y`, among others.
#'
#' * `covid_curves()` has weekly COVID-19 deaths in the US states and 185 countries, from March to
#'   July 2020. `y` is `log(1 + rate)`, where the rate is per 100,000 people.
#' * `pbc_curves()` has liver tests of 312 Mayo Clinic patients, grouped by sex. `t` is years since
#'   enrolment, and `y` is `log(bilirubin)`.
#' * `weather_curves()` has the mean temperature on each day of the year at 35 Canadian stations,
#'   grouped by region.
#' * `growth_curves()` has the length in centimetres of 197 children in Lima, grouped by sex. `t` is
#'   age in days.
#'
#' @return A data frame with one row for each measurement.
#'
#' @source The tables come with the Python package. Its \file{data/README.md} gives their origins
#'   and licences.
#'
#' @examples
#' head(covid_curves())
#' head(pbc_curves())
#' head(growth_curves())
#' fd_describe(weather_curves())
#' @export
covid_curves <- function() load_dataset("covid")

#' @rdname covid_curves
#' @export
pbc_curves <- function() load_dataset("pbc")

#' @rdname covid_curves
#' @export
weather_curves <- function() load_dataset("weather")

#' @rdname covid_curves
#' @export
growth_curves <- function() load_dataset("growth")

load_dataset <- function(name) call_python("dataset", list(name = name))
