# Writes an RDS fixture: fits, and the results that later versions must reproduce from them.
# tests/r/checks/results.R reads every version's fixture, so the list names must not change.
# write_fixtures.py runs it, with the output path as the only argument.

library(fdmean)

study <- fd_simulate(n_t = 15, m_t = 6, n_s = 30, m_s = 8)
study$t <- as.Date("2024-01-01") + round(200 * study$t)
times <- as.Date(c("2024-01-20", "2024-04-01", "2024-07-01"))
fit <- fdmean(study, "target", sources = "s1")
local_fit <- fdmean(study, "target", method = fd_local(repeats = 3))
comparison <- fd_compare(study, "target", "s1")
expected <- list(
  band = confint(fit, t = times),
  alone = confint(fd_target_only(fit), t = times),
  borrowing = fd_borrowing(fit),
  validation = fd_validate(fit),
  plan = fd_plan(fit, 40, 6),
  local = predict(local_fit, times),
  gap = confint(comparison, t = times)
)
fixture <- list(fit = fit, local = local_fit, gap = comparison, t = times, expected = expected)
saveRDS(fixture, commandArgs(trailingOnly = TRUE), compress = "xz")
