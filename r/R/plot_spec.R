# Accessors for plot specifications. Python describes each plot as a list of layers, which
# draw_base.R and draw_ggplot.R render.

pch_by_shape <- c(circle = 16, square = 15, ring = 1)

# Sets `spec$x` to an empty vector with the class of the x axis, and converts durations to numbers.
prepare_x_axis <- function(spec) {
  spec$x <- spec$layers[[1]]$data$x[0]
  if (inherits(spec$x, "difftime")) {
    spec$xlab <- paste0(spec$xlab, " (", units(spec$x), ")")
    spec <- rapply(spec, as.numeric, "difftime", how = "replace")
  }
  spec
}

collect_field <- function(items, field) unlist(lapply(items, `[[`, field))

collect_values <- function(layers, columns) {
  unlist(lapply(layers, function(layer) as.list(layer$data)[columns]))
}

# Returns the layers in which `field` is not NULL.
filter_by_field <- function(layers, field) Filter(function(layer) !is.null(layer[[field]]), layers)

has_role <- function(layers, roles) collect_field(layers, "role") %in% roles

sort_by_depth <- function(layers) layers[order(collect_field(layers, "depth"))]
