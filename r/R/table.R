# Selection of the columns of a table that are sent to Python.

# The normalized names of the columns that the diagnostics read even if the call does not use them.
# Python's dose_rows.py and column_names.py have the same names.
diagnostic_name_pattern <- paste0(
  "^(evid|mdv|amt|sex|gender|age|dob|birth(date|year)|brthdtc?|",
  "(study|trial)?(site|cent(er|re)|clinic|hospital|ward|practice|facility|inv(estigator)?|school",
  "|country|region|county|district|village|study|cohort|farm|herd|litter|cage|household|family)",
  "(id|code|cd|no|nr|num|number|name|gr(oup)?)?[0-9]*)$"
)

max_sampled_subjects <- 50 # The number of subjects that has_replicates() inspects.

# Returns an `fdmean_table` in which the unselected columns are NULL. Python ignores case and stray
# spaces in a name, so every column that might match `requested_names` is selected. Value labels
# become levels in `categorical_names`. `key_names` are the subject and time columns.
# fdmean/r/embedded.py calls this with positional arguments.
select_columns <- function(data, requested_names, categorical_names = NULL, key_names = NULL,
                           nested = FALSE) {
  check_data_frame(data)
  table_names <- normalize_names(names(data))
  is_selected <- table_names %in% normalize_names(requested_names)
  keys <- .subset(data, match(normalize_names(key_names), table_names, nomatch = 0))
  if (length(keys) == 2) {
    # Any column may distinguish the rows of one visit, or the subjects that share a nested id.
    needs_all_columns <- nested || has_replicates(keys[[1]], keys[[2]])
    is_diagnostic <- needs_all_columns | grepl(diagnostic_name_pattern, table_names)
    is_selected <- is_selected | (is_diagnostic & vapply(data, is_plain_vector, NA))
  }
  columns <- vector("list", length(is_selected))
  columns[is_selected] <- .subset(data, is_selected)
  is_categorical <- table_names %in% normalize_names(categorical_names)
  columns[is_categorical] <- lapply(columns[is_categorical], convert_labelled_to_factor)
  grouping <- if (inherits(data, "grouped_df")) setdiff(names(attr(data, "groups")), ".rows")
  table <- list(names = names(data), rows = nrow(data), columns = columns, grouping = grouping)
  structure(table, class = "fdmean_table")
}

is_plain_vector <- function(column) is.atomic(column) && !inherits(column, c("Date", "POSIXt"))

# Converts to lower case, and removes everything but letters and digits.
normalize_names <- function(column_names) {
  tolower(gsub("[^[:alnum:]]", "", enc2utf8(as.character(column_names))))
}

# Returns the first column whose normalized name matches `name`, or NULL.
find_column <- function(data, name) {
  matches <- .subset(data, normalize_names(names(data)) %in% normalize_names(name))
  if (length(matches)) matches[[1]]
}

# Selects the columns of `fit` from new rows. Recipes are applied for `required_roles`, and for the
# group if its recipe can be evaluated on new rows.
select_fit_columns <- function(fit, data, required_roles = column_roles) {
  is_applicable <- function(recipe) {
    recipe$part %in% c(required_roles, if (!is.null(recipe$code)) "group")
  }
  data <- apply_recipes(data, Filter(is_applicable, fit$recipes))
  select_columns(data, c(fit$time$column, fit$columns), fit$factors)
}

# Whether any subject in an evenly spaced sample has two rows at the same time.
has_replicates <- function(subjects, times) {
  if (!is.atomic(subjects) || !is.atomic(times) || length(subjects) != length(times)) return(FALSE)
  subjects <- unclass(subjects)
  sample_size <- min(length(subjects), max_sampled_subjects)
  sampled_subjects <- subjects[seq(1, length(subjects), length.out = sample_size)]
  subject_indices <- match(subjects, sampled_subjects)
  is_sampled <- !is.na(subject_indices)
  times <- unclass(times)[is_sampled]
  visit_ids <- subject_indices[is_sampled] + max_sampled_subjects * match(times, times)
  anyDuplicated(visit_ids) > 0
}
