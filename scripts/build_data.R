# Writes the data sets of three R packages as long CSV tables, for build_data.py.
# Arguments: the library that holds the packages, and the output directory.
arguments <- commandArgs(trailingOnly = TRUE)
library_directory <- arguments[1]
output_directory <- arguments[2]

for (package in c("fda", "refund", "survival")) {
  lazyLoad(file.path(library_directory, package, "data", "Rdata"))
}

write_table <- function(name, ...) {
  path <- file.path(output_directory, paste0(name, ".csv"))
  write.csv(data.frame(...), path, row.names = FALSE)
}

with(COVID19, write_table("states", subject = US_states_names, population = US_states_population))

# pbcseq codes treatment as 0 and 1, though its help page says 1 and 2. pbc identifies the arms.
stopifnot(all((pbcseq$trt == 1) == (pbc$trt[match(pbcseq$id, pbc$id)] == 1)))
with(pbcseq, write_table(
  "pbc",
  subject = id,
  group = ifelse(sex == "m", "men", "women"),
  day = day,
  bilirubin = bili,
  albumin = albumin,
  prothrombin = protime,
  stage = stage,
  age = round(age, 2),
  treatment = ifelse(trt == 1, "penicillamine", "placebo"),
  outcome = c("censored", "transplant", "died")[status + 1],
  outcome_day = futime
))

with(CanadianWeather, write_table(
  "weather",
  subject = rep(place, each = 365),
  group = rep(tolower(region), each = 365),
  t = 1:365,
  temperature = c(dailyAv[, , "Temperature.C"]),
  precipitation = c(dailyAv[, , "Precipitation.mm"])
))

with(content, write_table(
  "growth",
  subject = id,
  group = ifelse(ma1fe0 == 1, "boys", "girls"),
  t = agedays,
  length = round(height, 2),
  weight = round(weightkg, 3),
  length_z = zlen,
  weight_z = zwei
))
