# Rendering of a plot specification in base graphics. The margins are not changed, so lines() and
# similar functions can add to the plot.

# Divisors that convert the size of a layer, in points, to `cex` and to `lwd`.
points_per_cex <- 5.4
points_per_lwd <- 0.75

# The dash patterns of R's line types 1 to 6.
dash_patterns <- c("solid", "44", "13", "1343", "73", "2262")

# Draws `spec` and returns `object` invisibly. The other arguments are those that users pass to
# plot().
draw_base_plot <- function(spec, object, main = spec$title, sub = NULL, xlab = spec$xlab,
                           ylab = spec$ylab, xlim = spec$xlim, ylim = NULL, log = spec$log,
                           legend = TRUE, add = FALSE, band = TRUE,
                           col = if (add) graphics::par("col"), lwd = NULL, lty = NULL, ...) {
  spec <- prepare_x_axis(spec)
  layers <- apply_base_style(spec$layers, col, lwd, lty)
  if (!check_flag(band)) layers <- layers[!has_role(layers, c("band", "outer"))]
  if (check_flag(add)) {
    draw_base_layers(layers[has_role(layers, c("estimate", "band"))])
    return(invisible(object))
  }
  legend_layers <- if (check_flag(legend)) filter_by_field(layers, "label")
  xlim <- if (is.null(xlim)) compute_data_range(layers, "x", grepl("x", log)) else as.numeric(xlim)
  graphics::plot.new()
  if (!nzchar(spec$ylab)) { # The y tick labels are too wide for the margin, so they go inside.
    label_fraction <- min(max(graphics::strwidth(spec$yticks$text)) + 0.05, 0.5)
    xlim[1] <- -xlim[2] * label_fraction / (1 - label_fraction)
  }
  set_window <- function(y_limits) graphics::plot.window(xlim, y_limits, log, ...)
  y_range <- compute_data_range(layers, c("y", "y2"), grepl("y", log), spec$ylim)
  set_window(if (is.null(ylim)) y_range else ylim)
  if (length(legend_layers)) {
    column_count <- count_legend_columns(legend_layers)
    if (is.null(ylim)) set_window(c(y_range[1], compute_legend_top(legend_layers, column_count)))
  }
  draw_base_layers(layers)
  if (length(legend_layers)) draw_base_legend(legend_layers, column_count)
  draw_base_axes(spec, ...)
  graphics::title(sub = sub, xlab = xlab, ylab = ylab, ...)
  graphics::title(main, line = if (is.null(spec$top)) NA else 2.6, ...)
  invisible(object)
}

# Returns the finite range of `columns` in all layers, clipped to `limits`.
compute_data_range <- function(layers, columns, is_log_scale, limits = NULL) {
  values <- collect_values(layers, columns)
  if (is.null(limits)) limits <- c(-Inf, Inf)
  values <- pmin(pmax(values, limits[1]), limits[2])
  range(values[values > 0 | !is_log_scale], finite = TRUE)
}

# Returns the number of legend columns that fit in the width of the plot region.
count_legend_columns <- function(legend_layers) {
  plot_width <- diff(graphics::par("usr")[1:2])
  column_width <- draw_base_legend(legend_layers, 1, plot = FALSE)$w
  min(max(floor(plot_width / column_width), 1), length(legend_layers))
}

# Returns the upper y limit at which the legend does not overlap the data.
compute_legend_top <- function(legend_layers, column_count) {
  plot_height <- diff(graphics::par("usr")[3:4])
  legend_height <- draw_base_legend(legend_layers, column_count, plot = FALSE)$h
  legend_fraction <- legend_height / plot_height
  expansion <- 1 / (1 - min(1.08 * legend_fraction, 0.6))
  graphics::grconvertY(0.04 + 0.93 * expansion, "npc")
}

# Converts sizes and colours to base graphics. `col`, `lwd` and `lty` are recycled over the groups
# and applied to their main curves. `col` is also applied to their bands.
apply_base_style <- function(layers, col, lwd, lty) {
  main_roles <- c("estimate", "means", "studies", "shares")
  groups <- unique(collect_field(layers[has_role(layers, main_roles)], "group"))
  if (is.numeric(lty)) lty <- dash_patterns[(lty - 1) %% length(dash_patterns) + 1]
  lapply(layers, function(layer) {
    group_index <- match(c(layer$group, "")[1], groups, nomatch = 0)
    style_index <- max(group_index, 1)
    select_value <- function(values) rep_len(values, style_index)[style_index]
    layer$size <- layer$size / if (layer$geometry == "point") points_per_cex else points_per_lwd
    uses_col <- group_index > 0 || layer$role %in% c(main_roles, "band", "outer")
    if (length(col) && uses_col) layer$colour <- select_value(col)
    if (layer$role %in% main_roles && layer$geometry == "line") {
      if (length(lwd)) layer$size <- select_value(lwd)
      if (length(lty)) layer$dashes <- select_value(lty)
    }
    layer$colour <- grDevices::adjustcolor(layer$colour, layer$alpha)
    layer
  })
}

draw_base_layers <- function(layers) {
  for (layer in sort_by_depth(layers)) draw_base_layer(layer)
}

draw_base_layer <- function(layer) {
  col <- layer$colour
  y_limits <- graphics::grconvertY(0:1, "npc")
  if (layer$geometry == "rule") return(graphics::abline(h = layer$data$y, col = col))
  if (layer$geometry == "span") layer$data[c("y", "y2")] <- as.list(y_limits)
  all_x <- as.numeric(layer$data$x)
  all_y <- layer$data$y
  if (graphics::par("ylog") && layer$geometry == "ribbon") all_y <- pmax(all_y, y_limits[1])
  for (rows in split(seq_along(all_x), layer$data$id)) {
    x <- all_x[rows]
    y <- all_y[rows]
    switch(layer$geometry,
      line = graphics::lines(x, y, col = col, lwd = layer$size, lty = layer$dashes, lend = 1),
      point = graphics::points(x, y,
        col = col, cex = layer$size, pch = pch_by_shape[[layer$shape]]
      ),
      text = graphics::text(x, y, layer$data$text[rows], adj = 0, cex = 0.8, col = col),
      graphics::polygon(c(x, rev(x)), c(y, rev(layer$data$y2[rows])), col = col, border = NA)
    )
  }
}

draw_base_axes <- function(spec, ...) {
  if (is.object(spec$x)) { # Dates and date-times get the ticks of their own pretty() method.
    x_limits <- graphics::par("usr")[1:2]
    attributes(x_limits) <- attributes(spec$x)
    ticks <- pretty(x_limits)
    spec$xticks <- list(at = ticks, text = attr(ticks, "labels"))
  }
  draw_axis(1, spec$xticks, ...)
  if (nzchar(spec$ylab)) {
    draw_axis(2, spec$yticks, ...)
  } else {
    draw_axis(2, spec$yticks, pos = 0, las = 1)
  }
  if (!is.null(spec$top)) {
    draw_axis(3, spec$top, cex.axis = 0.75, tcl = -0.2, mgp = c(0, 0.3, 0))
    graphics::mtext(spec$toplab, side = 3, line = 1.2, cex = 0.75 * graphics::par("cex"))
  }
  graphics::box()
}

# `ticks` is a list of `at` and `text`, or NULL for the default ticks.
draw_axis <- function(side, ticks, ...) {
  labels <- if (is.null(ticks)) TRUE else ticks$text
  graphics::axis(side, ticks$at, labels, ...)
}

# Returns the rectangle of the legend. With `plot = FALSE`, the legend is measured but not drawn.
draw_base_legend <- function(layers, column_count, plot = TRUE) {
  geometries <- collect_field(layers, "geometry")
  is_point <- geometries == "point"
  is_line <- geometries == "line"
  sizes <- collect_field(layers, "size")
  legend <- graphics::legend("top",
    legend = paste0(collect_field(layers, "label"), "   "),
    col = collect_field(layers, "colour"),
    lwd = ifelse(is_line, sizes, 1),
    lty = ifelse(is_line, collect_field(layers, "dashes"), "blank"),
    pch = ifelse(is_point, pch_by_shape[collect_field(layers, "shape")], ifelse(is_line, NA, 15)),
    pt.cex = ifelse(is_point, sizes, 1.8),
    cex = 0.75, ncol = column_count, bg = "white", seg.len = 2.8, box.lty = 0, plot = plot
  )
  legend$rect
}
