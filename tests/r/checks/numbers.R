# test_r_numbers.py computes the same tables in Python.

dates <- as.Date(c("2020-04-18", "2020-06-21"))
export_table("predict", list(estimate = predict(covid_fit, dates)))
export_table("band", confint(covid_fit))
export_table("simultaneous", confint(covid_fit, level = 0.9, simultaneous = TRUE, transform = exp))
export_table("groups", covid_fit$groups)
export_table("describe", fd_describe(pbc))
export_table("target_only", confint(fd_target_only(covid_fit), level = 0.5))
export_table("borrowing", fd_borrowing(covid_fit))
export_table("validate", fd_validate(study_fit))
export_table("variance_components", fd_variance_components(study_fit))
export_table("derivative", confint(fd_derivative(covid_fit, per = "week")))
export_table("change", fd_change(covid_fit, "2020-03-14", as.Date("2020-04-18"), transform = exp))
export_table("area", fd_area(covid_fit, per = "week", level = 0.8))
export_table("peak", fd_peak(study_fit, between = c(0.2, 0.8), lowest = TRUE)[1:6])
export_table("crossing", fd_crossing(covid_fit, 0.5))
export_table("subjects", fd_predict_subjects(study_fit, study[study$subject < 2, ], c(0.25, 0.5)))
export_table("plan", fd_plan(study_fit, 20, c(4, 8), "common"))
export_table("difference", confint(covid_comparison, simultaneous = TRUE))
export_table("p_value", list(p_value = covid_comparison$p_value))
export_table("windows", fd_windows(covid_comparison, 0.99))
export_table("group_curve", confint(fd_curves(covid_comparison)$europe, level = 0.5))
export_table("rates", fd_rates("independent", 400, 5, 1000, 50, k = 2, alpha_m = 1.5))
export_table("weather", weather_curves())
export_table("growth", growth_curves())
export_table("periodic", confint(fdmean(study, "target", method = fd_spline(period = 1))))

export_table(
  "simulate", fd_simulate("common", 3, 4, 2, 5, seed = 7, mean = sin, source_means = list(cos))
)

export_table("effects", fd_effects(fdmean(
  transform(pbc, w = 1 + subject %% 3), "men",
  t = day, y = albumin, weights = w, covariates = c(age, treatment), domain = c(NA, 3000)
)))

local_method <- fd_local(degree = 2, repeats = 3, source_bandwidth = c(1 / 2, 1 / 4))
local_fit <- fdmean(study, "target", sources = "s1", method = local_method, seed = 3)
export_table("local", as.data.frame(local_fit))
export_table("local_fits", fd_local_fits(local_fit, study)["estimate"])

hours <- round(study$t * 2000)
datetime_study <- transform(study, t = as.POSIXct("2021-03-01", "America/New_York") + 3600 * hours)
noons <- c("2021-03-10 12:00", "2021-04-10 12:00")
export_table("time_zone", confint(fdmean(datetime_study, "target"), noons))

duration_study <- transform(study, t = as.difftime(hours, units = "hours"))
export_table(
  "duration", fd_area(fdmean(duration_study, "target"), per = "week")[c("estimate", "se")]
)
