# The LLTM from lme4, on a simulated design. Run in this folder: Rscript lltm.R
# Packages, from conda-forge: r-base r-lme4 r-jsonlite
suppressMessages({library(lme4); library(jsonlite)})

set.seed(1)
items <- data.frame(item = 1:40, steps = round(rnorm(40, 3, 2), 2), topic = rep(c("a", "a", "b", "c"), 10))
difficulty <- 0.4 * items$steps + (items$topic == "c") - 1.5 + rnorm(40, sd = 0.8)
rows <- merge(expand.grid(model = 1:15, item = 1:40), items)
rows$score <- rbinom(nrow(rows), 1, plogis(rnorm(15)[rows$model] - difficulty[rows$item]))
rows <- rows[runif(nrow(rows)) > 0.15, ]
fit <- glmer(score ~ steps + topic + (1 | model) + (1 | item), rows, binomial,
             glmerControl(optimizer = "bobyqa", tolPwrss = 1e-12))

write_json(list(
  versions = list(R = as.character(getRversion()), lme4 = as.character(packageVersion("lme4"))),
  rows = as.list(rows[c("model", "item", "score")]),
  items = as.list(items),
  effects = as.list(-fixef(fit)[-1]),
  errors = as.list(setNames(sqrt(diag(as.matrix(vcov(fit)))), names(fixef(fit)))[-1]),
  sds = lapply(VarCorr(fit), function(one) sqrt(as.numeric(one))),
  log_likelihood = as.numeric(logLik(fit))
), "lltm.json", auto_unbox = TRUE, digits = 8)
