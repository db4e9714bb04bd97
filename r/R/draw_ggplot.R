# Rendering of a plot specification as a ggplot, to which users can add scales, facets and themes.

utils::globalVariables(".data")

build_ggplot <- function(spec, ...) {
  check_dots_empty(...)
  spec <- prepare_x_axis(spec)
  group_layers <- filter_by_field(spec$layers, "group")
  groups <- unique(collect_field(group_layers, "group"))
  is_filled <- collect_field(group_layers, "geometry") == "ribbon"
  # Colour and fill are mapped to groups only. Other layers enter the legend through the alpha
  # scale.
  labelled_layers <- filter_by_field(spec$layers, "label")
  annotation_layers <- Filter(function(layer) is.null(layer$group), labelled_layers)
  has_fill_labels <- length(filter_by_field(group_layers[is_filled], "label")) > 0
  has_title <- nzchar(spec$title) # The journal style has no title.
  build_guide <- function(order) ggplot2::guide_legend(NULL, order = order)
  ggplot2::ggplot() +
    lapply(sort_by_depth(spec$layers), build_ggplot_layer, groups) +
    build_manual_scale("colour", group_layers[!is_filled], "group", "colour") +
    build_manual_scale("fill", group_layers[is_filled], "group", "colour") +
    build_manual_scale("alpha", annotation_layers, "label", "alpha") +
    ggplot2::guides(
      colour = build_guide(1), fill = build_guide(1 + has_fill_labels), alpha = build_guide(3)
    ) +
    build_position_scales(spec) +
    ggplot2::labs(title = if (has_title) spec$title, x = spec$xlab, y = spec$ylab) +
    if (!has_title) ggplot2::theme_classic()
}

build_ggplot_layer <- function(layer, groups) {
  mapping <- switch(layer$geometry,
    line = ggplot2::aes(.data$x, .data$y, group = .data$id),
    point = ggplot2::aes(.data$x, .data$y),
    text = ggplot2::aes(.data$x, .data$y, label = .data$text),
    rule = ggplot2::aes(yintercept = .data$y),
    ribbon = ggplot2::aes(.data$x, ymin = .data$y, ymax = .data$y2, group = .data$id),
    span = ggplot2::aes(.data$x, ymin = I(0), ymax = I(1), group = .data$id)
  )
  fixed_aesthetics <- switch(layer$geometry,
    ribbon = , span = list(),
    point = list(size = 0.42 * layer$size, shape = pch_by_shape[[layer$shape]]),
    text = list(hjust = 0, size = 3.2),
    list(linewidth = 0.4 * layer$size, linetype = layer$dashes)
  )
  colour_aesthetic <- if (layer$geometry %in% c("ribbon", "span")) "fill" else "colour"
  fixed_aesthetics[c(colour_aesthetic, "alpha")] <- layer[c("colour", "alpha")]
  data <- layer$data
  # A layer without rows still has a legend entry.
  if (!nrow(data)) data <- data.frame(x = NA_real_, y = NA_real_, id = c(1, 1))
  if (length(c(layer$group, layer$label))) {
    mapped_aesthetic <- if (is.null(layer$group)) "alpha" else colour_aesthetic
    data$key <- if (is.null(layer$group)) layer$label else factor(layer$group, groups)
    mapping[[mapped_aesthetic]] <- ggplot2::aes(.data$key)[[1]]
    fixed_aesthetics[[mapped_aesthetic]] <- NULL
  }
  has_legend_entry <- !is.null(layer$label) || layer$geometry == "ribbon"
  geom_name <- switch(layer$geometry,
    line = "path", rule = "hline", span = "ribbon", layer$geometry
  )
  geom <- getExportedValue("ggplot2", paste0("geom_", geom_name))
  arguments <- list(mapping, data, na.rm = TRUE, show.legend = if (has_legend_entry) NA else FALSE)
  do.call(geom, c(arguments, fixed_aesthetics))
}

# Maps each distinct `key_field` of the layers to the `value_field` of its first layer.
build_manual_scale <- function(aesthetic, layers, key_field, value_field) {
  if (!length(layers)) return(NULL)
  layer_keys <- collect_field(layers, key_field)
  keys <- unique(layer_keys)
  values <- collect_field(layers, value_field)[match(keys, layer_keys)]
  # A key without a labelled layer is its own label.
  labelled_layers <- filter_by_field(layers, "label")
  candidate_labels <- c(collect_field(labelled_layers, "label"), keys)
  candidate_keys <- c(collect_field(labelled_layers, key_field), keys)
  labels <- candidate_labels[match(keys, candidate_keys)]
  ggplot2::scale_discrete_manual(aesthetic, values = values, breaks = keys, labels = labels)
}

build_position_scales <- function(spec) {
  top_axis <- if (!is.null(spec$top)) {
    ggplot2::dup_axis(~., spec$toplab, spec$top$at, spec$top$text)
  }
  y_values <- collect_values(spec$layers, c("y", "y2"))
  is_clipped <- any(y_values < spec$ylim[1] | y_values > spec$ylim[2], na.rm = TRUE)
  x_type <- switch(class(spec$x)[1], Date = "date", POSIXct = "datetime", "continuous")
  list(
    build_position_scale(spec, "x", x_type, spec$xticks, spec$xlim, sec.axis = top_axis),
    build_position_scale(spec, "y", "continuous", spec$yticks, if (is_clipped) spec$ylim)
  )
}

# Returns NULL if the default scale suffices, because replacing a scale with xlim() prints a
# message.
build_position_scale <- function(spec, axis, scale_type, ticks, limits, ...) {
  if (grepl(axis, spec$log)) scale_type <- "log10"
  options <- Filter(length, list(breaks = ticks$at, labels = ticks$text, limits = limits, ...))
  if (!is.null(limits)) options$oob <- function(values, ...) values
  if (!length(options) && scale_type != "log10") return(NULL)
  scale_name <- paste("scale", axis, scale_type, sep = "_")
  do.call(getExportedValue("ggplot2", scale_name), options)
}
