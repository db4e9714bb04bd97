# The simulation model and the convergence rates of Cai, Kim and Pu (2024).

#' Simulate a Study, and Compute Convergence Rates
#'
#' `fd_simulate()` draws a study from the model of Cai, Kim and Pu (2024), in which a measurement is
#' the sum of the group's mean, the subject's own curve and noise. `fd_rates()` computes that
#' paper's rates of mean squared error, without constants. For the expected error of a real study,
#' use [fd_plan()].
#'
#' @param design `"common"` for a shared schedule, or `"independent"` for random times.
#' @param n_t,m_t The number of subjects, and of visits per subject, in the target.
#' @param n_s,m_s The number of subjects, and of visits per subject, in each source.
#' @param seed The seed of the simulation, including what `process` and `noise` draw in R.
#' @param mean The target's mean, as a vectorised function of time. The default is the paper's.
#' @param source_means A list with one such function for each source. The default is the paper's
#'   two.
#' @param process The subjects' deviations from their group's mean: `"brownian"`, `NULL` for none,
#'   or a function. The function takes a matrix of times with one row for each subject, and returns
#'   a matrix of the same shape.
#' @param noise The standard deviation of Gaussian noise, or a function like `process`.
#' @param k The number of sources.
#' @param alpha_m,alpha_delta The smoothness of the means, and of their differences. Each is roughly
#'   the number of derivatives.
#'
#' @return
#' `fd_simulate()` returns a data frame with the columns `subject`, `group`, `t` and `y`.
#'
#' `fd_rates()` returns one row with the `conventional`, `transfer` and `minimax` rates, the
#' `regime`, and whether borrowing `helps`. `transition` is the number of visits beyond which only
#' more subjects reduce the error.
#'
#' @examples
#' study <- fd_simulate("common", mean = sin, noise = function(t) rt(length(t), df = 4))
#' fd_describe(study)
#' fd_rates("common", n_t = 400, m_t = 5, n_s = 1000, m_s = 50, k = 2)
#' @export
fd_simulate <- function(design = "independent", n_t = 50, m_t = 10, n_s = 200, m_s = 40, seed = 0,
                        mean = NULL, source_means = NULL, process = "brownian", noise = 1) {
  arguments <- list(design = design, n_t = n_t, m_t = m_t, n_s = n_s, m_s = m_s, seed = seed)
  arguments$mean <- mean
  arguments$source_means <- unname(source_means)
  arguments$noise <- if (is.function(noise)) add_seed_parameter(noise) else noise
  if (is.null(process) || is.function(process)) {
    arguments["process"] <- list(if (!is.null(process)) add_seed_parameter(process))
  } else if (!identical(process, "brownian")) {
    raise_error(
      '`process` must be "brownian", NULL or a function of a matrix of times.',
      code = "invalid-process"
    )
  }
  with_preserved_seed(call_python("simulate", arguments))
}

#' @rdname fd_simulate
#' @export
fd_rates <- function(design, n_t, m_t, n_s = 0, m_s = 0, k = 1, alpha_m = 1, alpha_delta = 2) {
  call_python("rates", list(
    design = design, n_t = n_t, m_t = m_t, n_s = n_s, m_s = m_s, k = k,
    alpha_m = alpha_m, alpha_delta = alpha_delta
  ))
}

# Wraps `draw_values(t)` in a function of `seed` and `t`. Python supplies the seed.
add_seed_parameter <- function(draw_values) {
  function(seed, t) {
    set.seed(seed)
    draw_values(t)
  }
}

# Evaluates `expr`, and then restores .Random.seed, or removes it if it did not exist before.
with_preserved_seed <- function(expr) {
  global_env <- globalenv()
  previous_seed <- global_env$.Random.seed
  if (is.null(previous_seed)) {
    on.exit(rm(list = intersect(".Random.seed", names(global_env)), envir = global_env))
  } else {
    on.exit(global_env$.Random.seed <- previous_seed)
  }
  expr
}
