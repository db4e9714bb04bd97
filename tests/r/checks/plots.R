# Returns the lines of an uncompressed PDF of what `expr` draws.
render_pdf_lines <- function(expr) {
  path <- tempfile()
  grDevices::pdf(path, compress = FALSE, useKerning = FALSE)
  tryCatch(expr, finally = grDevices::dev.off())
  readLines(path, warn = FALSE, encoding = "latin1")
}

count_matches <- function(text, lines) sum(grepl(text, lines, fixed = TRUE, useBytes = TRUE))

run_check("every kind of plot is drawn silently by plot and by autoplot", {
  duration_study <- transform(study, t = as.difftime(t, units = "weeks"))
  datetime_study <- transform(study, t = as.POSIXct("2021-03-01", "UTC") + 1e5 * t)
  scheduled_study <- fd_simulate("common", 12, 3, 12, 3, source_means = rep(list(sin), 9))
  argument_lists <- list(
    list(covid_fit, transform = expm1),
    list(covid_comparison, curves = TRUE),
    list(fd_derivative(study_fit)),
    list(fdmean(duration_study, "target", method = "local")),
    list(fdmean(datetime_study, "target")),
    list(fdmean(scheduled_study, "target")),
    list(fd_compare(scheduled_study, "target", "s1")),
    list(fd_trajectories(scheduled_study)),
    list(fd_trajectories(duration_study)),
    list(fd_borrowing(study_fit)),
    list(fd_plan(study_fit, 20, c(4, 16)), measure = "width"),
    list(study_fit, residuals = "fitted", style = "journal")
  )
  for (arguments in argument_lists) {
    expect_silent(do.call(plot, arguments))
    expect_silent(ggplot2::ggplotGrob(do.call(ggplot2::autoplot, arguments)))
  }
})

run_check("the plotted band equals fd_plot_data and lies inside the axes", {
  band <- fd_plot_data(covid_fit)$curve
  layers <- ggplot2::ggplot_build(ggplot2::autoplot(covid_fit))$data
  ribbon <- Find(function(layer) "ymin" %in% names(layer) && !is.object(layer$ymin), layers)
  expect_identical(ribbon$x, as.numeric(band$t))
  expect_identical(ribbon$ymin, band$lower)
  plot(covid_fit)
  expect_equal(mean(par("usr")[1:2]), mean(as.numeric(range(band$t))))
  expect_lt(par("usr")[3], min(band$lower))
  expect_gt(par("usr")[4], max(band$upper))
})

run_check("a plot shades the times at which the shape comes from the sources alone", {
  simulate_noise <- function(...) fd_simulate("common", ..., mean = function(t) 0 * t)
  sources <- transform(simulate_noise(80, 41, 0), group = "s", subject = paste0("s", subject))
  sources$y <- sources$y + 20 * sin(3 * sources$t) + 20 * exp(-((sources$t - 0.5) / 0.04)^2)
  target <- transform(simulate_noise(30, 6, 0), y = y + 20 * sin(3 * t))
  fit <- fdmean(rbind(target, sources), "target")
  expect_true(confint(fit, 0.5)$sources_only)
  layers <- ggplot2::autoplot(fit)$layers
  shading <- Find(function(layer) "Shape from the sources alone" %in% layer$data$key, layers)$data
  expect_true(any(tapply(shading$x, shading$id, function(x) min(x) < 0.5 && 0.5 < max(x))))
})

run_check("ggplot2 scales, limits and facets can be added to a plot of two groups", {
  date_limits <- as.Date(c("2020-04-01", "2020-06-01"))
  built <- ggplot2::ggplot_build(suppressMessages(
    ggplot2::autoplot(covid_comparison, curves = TRUE) +
      ggplot2::xlim(date_limits) +
      ggplot2::facet_wrap(~group) +
      ggplot2::scale_colour_manual(values = c(europe = "red", `us-states` = "blue"))
  ))
  expect_setequal(built$plot$scales$get_scales("colour")$get_labels(), c("us-states", "europe"))
  expect_equal(mean(built$layout$panel_params[[1]]$x.range), mean(as.numeric(date_limits)))
  red_layer <- Find(function(layer) "red" %in% layer$colour, built$data)
  expect_equal(red_layer$y, fd_plot_data(fd_curves(covid_comparison)$europe)$curve$estimate)
  expect_identical(built$layout$layout$group[unique(red_layer$PANEL)], "europe")
  expect_gt(sum(!is.na(built$data[[1]]$x)), 20) # A window that crosses a limit is still shaded.
})

run_check("plot accepts col, lwd, sub, log, add and layers", {
  red_stroke <- "1.000 0.000 0.000 SCN"
  wide_line <- "3.00 w"
  styled <- render_pdf_lines(plot(study_fit, col = "red", lwd = 4, sub = "Below", layers = "rows"))
  expect_identical(count_matches("(Below)", styled), 1L)
  expect_identical(count_matches("Target alone", styled), 0L)
  expect_identical(styled[match(red_stroke, styled) + 1], wide_line)
  # The axes are drawn after the legend, and `lwd` does not apply to them.
  legend_line <- grep("(Estimate", styled, fixed = TRUE, useBytes = TRUE)
  expect_identical(count_matches(wide_line, styled[-seq_len(legend_line)]), 0L)
  overlaid <- render_pdf_lines({
    plot(study_fit, transform = exp, log = "y")
    expect_true(par("ylog"))
    lines(fd_target_only(study_fit), transform = exp, col = "red")
    plot(study_fit, transform = exp, add = TRUE, band = FALSE)
  })
  expect_identical(count_matches(red_stroke, overlaid), 1L)
  expect_identical(count_matches("/Type /Page ", overlaid), 1L)
  expect_data_error(plot(study_fit, layers = "row"), "invalid-argument", "'row'")
})

run_check("a ratio is drawn on a log axis by default", {
  set.seed(1)
  rows <- expand.grid(t = 0:7, subject = 1:60)
  rows$group <- ifelse(rows$subject > 30, "a", "b")
  rows$y <- rpois(nrow(rows), ifelse(rows$group == "a", 1 + rows$t, 2))
  ratio <- fd_compare(rows, "a", "b", scale = "ratio", family = "poisson")
  grDevices::pdf(NULL)
  plot(ratio)
  expect_true(graphics::par("ylog"))
  plot(ratio, log = "")
  expect_false(graphics::par("ylog"))
  grDevices::dev.off()
  built <- ggplot2::ggplot_build(ggplot2::autoplot(ratio))
  expect_identical(built$layout$panel_scales_y[[1]]$trans$name, "log-10")
})
