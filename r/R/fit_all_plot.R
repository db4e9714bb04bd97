# Plots of the fits of all groups, with one panel for each group.

#' @rdname fd_fit_all
#' @export
plot.fdmean_fits <- function(x, level = 0.95, simultaneous = FALSE, transform = NULL,
                             layers = NULL, style = "colour", same_scale = TRUE, ...) {
  grid <- build_panel_specs(x, level, simultaneous, transform, layers, style, same_scale)
  specs <- lapply(grid$panels, prepare_x_axis)
  previous_par <- graphics::par(no.readonly = TRUE)[c("mfrow", "cex", "mar", "oma", "mgp")]
  row_count <- ceiling(length(specs) / grid$columns)
  graphics::par(
    mfrow = c(row_count, grid$columns),
    cex = 0.8, mar = c(2, 2, 2, 0.5), oma = c(2, 2, 2, 0), mgp = c(2, 0.6, 0)
  )
  on.exit(graphics::par(previous_par))
  x_limits <- range(unlist(lapply(specs, function(spec) spec$layers[[1]]$data$x)))
  for (spec in specs) {
    draw_base_plot(spec, x,
      xlab = "", ylab = "", xlim = x_limits, ylim = spec$ylim, legend = FALSE, ...
    )
  }
  axis_titles <- c(specs[[1]]$xlab, specs[[1]]$ylab)
  graphics::mtext(axis_titles, side = 1:2, line = 0.5, outer = TRUE, cex = graphics::par("cex"))
  draw_shared_legend(specs)
  invisible(x)
}

# Draws one legend above all panels, in a plot region that covers the whole device.
draw_shared_legend <- function(specs) {
  layers <- apply_base_style(merge_panel_layers(specs), col = NULL, lwd = NULL, lty = NULL)
  legend_layers <- filter_by_field(layers, "label")
  graphics::par(fig = c(0, 1, 0, 1), oma = numeric(4), mar = numeric(4), cex = 1, new = TRUE)
  graphics::plot.new()
  draw_base_legend(legend_layers, column_count = min(length(legend_layers), 4))
}

#' @rdname fd_fit_all
#' @exportS3Method ggplot2::autoplot
autoplot.fdmean_fits <- function(object, level = 0.95, simultaneous = FALSE, transform = NULL,
                                 layers = NULL, style = "colour", same_scale = TRUE, ...) {
  grid <- build_panel_specs(object, level, simultaneous, transform, layers, style, same_scale)
  spec <- grid$panels[[1]]
  spec$layers <- merge_panel_layers(grid$panels)
  spec$title <- if (style == "journal") "" else paste("Mean of", spec$ylab)
  if (!same_scale) spec$ylim <- NULL
  scales <- if (same_scale) "fixed" else "free_y"
  build_ggplot(spec, ...) +
    ggplot2::facet_wrap("panel", ncol = grid$columns, scales = scales) +
    ggplot2::theme(panel.spacing.x = ggplot2::unit(1.5, "lines"))
}

# Returns the plot specifications as `panels`, and the number of panel columns as `columns`.
build_panel_specs <- function(fits, level, simultaneous, transform, layers, style, same_scale) {
  call_with_fits(fits, "fits_panels",
    time = fits[[1]]$time$style, level = level, simultaneous = check_flag(simultaneous),
    transform = transform, layers = layers, style = style, same_scale = check_flag(same_scale)
  )
}

# Merges the layers that have the same role, geometry and label. Their data gain a column `panel`.
merge_panel_layers <- function(specs) {
  titles <- collect_field(specs, "title")
  add_panel_column <- function(layer, title) {
    layer$data$panel <- factor(rep(title, nrow(layer$data)), titles)
    layer
  }
  layers_by_panel <- lapply(specs, function(spec) lapply(spec$layers, add_panel_column, spec$title))
  layers <- do.call(c, layers_by_panel)
  keys <- vapply(layers, function(layer) paste(layer$role, layer$geometry, layer$label), "")
  layers_by_key <- unname(split(layers, factor(keys, unique(keys))))
  lapply(layers_by_key, function(matching_layers) {
    merged_layer <- matching_layers[[1]]
    merged_layer$data <- do.call(rbind, lapply(matching_layers, `[[`, "data"))
    merged_layer
  })
}
