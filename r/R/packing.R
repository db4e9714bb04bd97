# Serialization of values between R and Python. fdmean/r/packing.py implements the same format.
# A packed value is a node: a list of its type and its fields, each a raw vector or another list.

pack_value <- function(value) {
  if (is.null(value)) return(new_node("NULL"))
  if (is.raw(value)) return(new_node("raw", value))
  if (is.function(value)) return(pack_function(value))
  if (inherits(value, "fdmean_table")) return(pack_table(value))
  if (is.list(value) && !inherits(value, "POSIXlt")) {
    return(new_node("list", encode_strings(names(value)), lapply(unname(value), pack_value)))
  }
  if (!is.atomic(value) && !is.list(value)) {
    raise_error("An argument cannot have the class ", class(value)[1], ".", code = "invalid-type")
  }
  pack_vector(value)
}

pack_table <- function(table) {
  columns <- lapply(table$columns, pack_column, row_count = table$rows)
  grouping <- encode_strings(table$grouping)
  new_node("data.frame", encode_strings(table$names), encode_doubles(table$rows), columns, grouping)
}

# Lists and matrices are sent as the placeholder "compound", which Python rejects if it is used.
pack_column <- function(column, row_count) {
  if (is.null(column)) return(new_node("NULL"))
  is_vector <- inherits(column, "POSIXlt") || (is.atomic(column) && length(column) == row_count)
  if (is_vector) pack_vector(column) else new_node("compound")
}

pack_vector <- function(values) {
  if (is.factor(values)) {
    if (anyNA(levels(values))) values <- factor(values)
    return(new_node("factor", encode_integers(values), encode_strings(levels(values))))
  }
  if (inherits(values, "Date")) return(new_node("Date", encode_doubles(values), encode_strings("")))
  if (inherits(values, "difftime")) {
    return(new_node("difftime", encode_doubles(values), encode_strings(units(values))))
  }
  if (inherits(values, "POSIXt")) {
    time_zone <- c(attr(values, "tzone"), "")[1]
    zone_names <- c(time_zone, resolve_time_zone(time_zone))
    return(new_node("POSIXct", encode_doubles(as.POSIXct(values)), encode_strings(zone_names)))
  }
  values <- convert_to_base_type(values)
  if (is.logical(values)) return(new_node("logical", encode_integers(values)))
  if (is.integer(values)) return(new_node("integer", encode_integers(values)))
  # 64-bit ids are sent as text, because distinct ids can round to the same double.
  if (is.numeric(values) && !inherits(values, "integer64")) {
    return(new_node("double", encode_doubles(values)))
  }
  strings <- as.character(values)
  levels <- unique(strings)
  levels <- levels[!is.na(levels)]
  new_node("character", encode_integers(match(strings, levels)), encode_strings(levels))
}

# Removes any class but integer64. Values that the class defines as missing become NA.
convert_to_base_type <- function(values) {
  if (inherits(values, "haven_labelled")) return(strip_labels(values))
  if (!is.object(values) || inherits(values, "integer64")) return(values)
  converted <- if (is.logical(values)) {
    as.logical(values)
  } else if (is.numeric(values)) {
    as.double(values)
  } else {
    as.character(values)
  }
  replace(converted, is.na(values), NA)
}

# The node holds a callback, and the function's name if Python has an equivalent.
pack_function <- function(user_function) {
  known_names <- c("exp", "expm1", "log", "log1p", "log10", "sqrt", "plogis")
  is_match <- function(name) identical(user_function, get(name, asNamespace("stats")))
  name <- c(Find(is_match, known_names), "")[1]
  # An R error must not unwind through Python, so it is returned as a node. Warnings are suppressed
  # because a transform may be undefined at some rows.
  run_callback <- function(arguments) {
    tryCatch(
      {
        result <- suppressWarnings(do.call(user_function, unpack_value(arguments)))
        pack_value(as.double(result))
      },
      error = function(error) new_node("failure", charToRaw(enc2utf8(conditionMessage(error))))
    )
  }
  new_node("function", charToRaw(name), run_callback)
}

unpack_value <- function(node) {
  switch(rawToChar(node[[1]]),
    "NULL" = NULL,
    raw = node[[2]],
    double = decode_doubles(node[[2]]),
    integer = decode_integers(node[[2]]),
    logical = as.logical(decode_integers(node[[2]])),
    character = decode_strings(node[[3]])[decode_integers(node[[2]])],
    Date = .Date(decode_doubles(node[[2]])),
    POSIXct = .POSIXct(decode_doubles(node[[2]]), tz = decode_strings(node[[3]])),
    difftime = .difftime(decode_doubles(node[[2]]), units = decode_strings(node[[3]])),
    matrix = matrix(unpack_value(node[[2]]), nrow = unpack_value(node[[3]])),
    data.frame = list2DF(unpack_list(node[[3]], encoded_names = node[[2]])),
    list = {
      items <- unpack_list(node[[4]], encoded_names = node[[2]])
      oldClass(items) <- decode_strings(node[[3]])
      items
    }
  )
}

unpack_list <- function(nodes, encoded_names) {
  items <- lapply(nodes, unpack_value)
  if (length(encoded_names)) names(items) <- decode_strings(encoded_names)
  items
}

new_node <- function(type, ...) list(charToRaw(type), ...)

encode_doubles <- function(values) writeBin(as.double(values), raw(), endian = "little")

encode_integers <- function(values) writeBin(as.integer(values), raw(), endian = "little")

# Each string is UTF-8, and ends with a null byte.
encode_strings <- function(values) writeBin(enc2utf8(as.character(values)), raw(), useBytes = TRUE)

decode_doubles <- function(bytes) {
  values <- readBin(bytes, "double", length(bytes) / 8, endian = "little")
  if (anyNA(values)) values[is.na(values)] <- NA # Python's missing value is NaN.
  values
}

decode_integers <- function(bytes) readBin(bytes, "integer", length(bytes) / 4, endian = "little")

decode_strings <- function(bytes) {
  strings <- readBin(bytes, "character", sum(bytes == as.raw(0)))
  Encoding(strings) <- "UTF-8"
  strings
}

# An empty `time_zone` stands for the system's time zone.
resolve_time_zone <- function(time_zone) {
  if (!nzchar(time_zone)) time_zone <- suppressWarnings(Sys.timezone())
  if (is.na(time_zone)) "UTC" else time_zone
}
