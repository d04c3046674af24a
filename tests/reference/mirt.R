# Reference fits from R's mirt. Run in this folder: Rscript mirt.R
# Packages, from conda-forge: r-base r-mirt r-jsonlite
suppressMessages({library(mirt); library(jsonlite)})

rows <- function(data) apply(data, 1, paste, collapse = "")
patterns <- function(data) as.list(table(rows(data)))
items <- function(fit) unname(coef(fit, simplify = TRUE)$items)
single <- function(data, type) {
  fit <- mirt(data, 1, type, SE = TRUE, TOL = 1e-7, verbose = FALSE)
  errors <- sapply(head(coef(fit, printSE = TRUE), -1), function(item) item["SE", "a1"])
  list(items = items(fit), slope_se = unname(errors), log_likelihood = logLik(fit))
}

lsat <- expand.table(LSAT7)
science <- as.matrix(Science) - 1

# Simulated: the focal group is stronger and more spread out, and finds the first item easier.
set.seed(1)
slopes <- c(1.2, 0.9, 1.5, 1.0, 1.8, 0.8, 1.3, 1.1)
intercepts <- c(-0.5, 0.8, 0.0, -1.0, 0.4, 1.2, -0.3, 0.2)
reference <- simdata(slopes, intercepts, 600, "dich")
focal <- simdata(slopes, intercepts + c(1, rep(0, 7)), 600, "dich", Theta = matrix(rnorm(600, 0.5, 1.2)))
both <- rbind(reference, focal)
group <- rep(c("a", "b"), each = 600)
level <- function(invariance) {
  fit <- multipleGroup(both, 1, group, invariance = invariance, TOL = 1e-7, verbose = FALSE, technical = list(NCYCLES = 5000))
  focal <- coef(fit, simplify = TRUE)$b
  list(log_likelihood = logLik(fit), n_parameters = extract.mirt(fit, "nest"),
       focal_mean = unname(focal$means), focal_sd = sqrt(c(focal$cov)))
}

# Simulated: a 3PL. Its floor is known only from many weak respondents, so the sample is large and the items are sharp.
set.seed(2)
guessed <- simdata(
  c(2.0, 1.6, 2.4, 1.8, 2.2, 1.5, 2.6, 1.9), c(0.5, -0.4, -1.5, 0.0, -2.2, -1.0, 0.8, -0.7), 20000, "dich",
  guess = c(0.20, 0.25, 0.15, 0.30, 0.20, 0.10, 0.25, 0.22)
)
# A 2PL with `guess` is a 3PL whose floor is fixed. With printSE, mirt gives the floor as a logit.
with_floor <- function(type, ...) {
  fit <- mirt(guessed, 1, type, SE = TRUE, TOL = 1e-8, verbose = FALSE, technical = list(NCYCLES = 20000), ...)
  stopifnot(extract.mirt(fit, "converged"))
  row <- function(name) unname(t(sapply(head(coef(fit, printSE = TRUE), -1), function(item) item[name, 1:3])))
  list(items = row("par"), se = row("SE"), log_likelihood = logLik(fit))
}

write_json(list(
  versions = list(R = as.character(getRversion()), mirt = as.character(packageVersion("mirt"))),
  lsat7 = list(patterns = patterns(lsat), `2pl` = single(lsat, "2PL"), rasch = single(lsat, "Rasch")),
  science = list(patterns = patterns(science), graded = single(science, "graded")),
  guessed = list(patterns = patterns(guessed), free = with_floor("3PL"), fixed = with_floor("2PL", guess = 0.2)),
  groups = list(
    reference = patterns(reference), focal = patterns(focal),
    configural = level(""),
    metric = level(c("slopes", "free_var")),
    scalar = level(c("slopes", "intercepts", "free_means", "free_var")),
    partial = level(c(colnames(both)[-1], "free_means", "free_var"))
  )
), "mirt.json", auto_unbox = TRUE, digits = 6, na = "null")
