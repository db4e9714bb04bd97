# Columns from SPSS, Stata and SAS, as haven reads them. These functions do not require haven.

# Returns the unclassed values of `column`, with NA for its user-defined missing values.
strip_labels <- function(column) {
  values <- as.vector(unclass(column))
  is_missing <- is.na(column) | values %in% attr(column, "na_values")
  missing_range <- attr(column, "na_range")
  if (length(missing_range)) {
    is_missing <- is_missing | (values >= missing_range[1] & values <= missing_range[2])
  }
  replace(values, which(is_missing), NA)
}

# Converts `column` to a factor if most of its codes have value labels. An age whose only label is
# "90 or over" stays numeric.
convert_labelled_to_factor <- function(column) {
  if (!has_value_labels(column)) return(column)
  value_labels <- attr(column, "labels")
  values <- strip_labels(column)
  codes <- sort(unique(values))
  if (!length(codes) || mean(codes %in% value_labels) <= 0.5) return(column)
  factor(values, codes, get_level_names(codes, value_labels))
}

has_value_labels <- function(column) {
  !is.null(names(attr(column, "labels", exact = TRUE))) && !is.factor(column)
}

# `value_labels` is a vector of codes, named by label. A duplicated label gets its code appended.
get_level_names <- function(codes, value_labels) {
  labels <- names(value_labels)
  is_duplicated <- labels %in% labels[duplicated(labels)]
  labels[is_duplicated] <- paste0(labels[is_duplicated], " (", value_labels[is_duplicated], ")")
  ifelse(codes %in% value_labels, labels[match(codes, value_labels)], as.character(codes))
}

# Replaces each code in `groups` by its level name in `group_column`. Labels are unchanged.
convert_codes_to_labels <- function(groups, group_column) {
  if (!length(groups) || !has_value_labels(group_column)) return(groups)
  level_names <- levels(convert_labelled_to_factor(group_column))
  if (is.null(level_names)) return(groups)
  groups <- if (is.factor(groups)) as.character(groups) else unlist(unclass(groups))
  is_label <- is.character(groups) & groups %in% level_names
  unname(ifelse(is_label, groups, get_level_names(groups, attr(group_column, "labels"))))
}

# Returns the codes of the column `group` and their level names. fdmean/r/embedded.py calls this.
get_group_labels <- function(data, group) {
  group_column <- find_column(data, group)
  if (!has_value_labels(group_column)) return(NULL)
  codes <- unname(attr(group_column, "labels"))
  list(codes = codes, labels = as.character(convert_codes_to_labels(codes, group_column)))
}
