# Package-level imports. The generics are imported so that their S3 methods can be registered.

#' @importFrom graphics lines
#' @importFrom stats coef confint fitted formula getCall nobs predict residuals update vcov
NULL
