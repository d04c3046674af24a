# Variance components from lme4 and ordinal. Run in this folder: Rscript lme4.R HANNA.csv
# HANNA.csv is hanna-judges/responses.parquet saved as CSV.
# Packages, from conda-forge: r-base r-lme4 r-ordinal r-jsonlite
suppressMessages({library(lme4); library(ordinal); library(jsonlite)})

components <- function(fit) {
  table <- as.data.frame(VarCorr(fit))
  setNames(as.list(table$vcov), sub("Residual", "residual", table$grp))
}
effect <- function(sd, ...) {
  level <- interaction(..., drop = TRUE)
  rnorm(nlevels(level), sd = sd)[level]
}
tight <- lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-9))

# Simulated: 12 models, 15 items in 4 subtasks and 4 judges, with a quarter of the cells missing.
set.seed(1)
small <- expand.grid(model = 1:12, item = 1:15, judge = 1:4)
small <- small[runif(nrow(small)) > 0.25, ]
small$subtask <- pmin(4, 1 + (small$item - 1) %/% 3)
logit <- with(small, effect(1, model) + effect(0.8, item) + effect(0.6, judge) + effect(0.7, model, item) +
  effect(0.5, model, judge) + effect(0.5, item, judge) + effect(0.8, subtask) + effect(0.5, model, subtask))
small$rating <- findInterval(logit + rlogis(nrow(small)), c(-2, 0, 1.5))
small$right <- as.integer(small$rating >= 2)
crossed <- ~ (1 | model) + (1 | item) + (1 | judge) + (1 | model:item) + (1 | model:judge) + (1 | item:judge)
nested <- rating ~ (1 | model) + (1 | subtask) + (1 | item) + (1 | model:subtask) + (1 | model:item)
factors <- transform(small, model = factor(model), item = factor(item), judge = factor(judge), subtask = factor(subtask))
binomial_fit <- glmer(update(crossed, right ~ .), factors, binomial, glmerControl(optimizer = "bobyqa", tolPwrss = 1e-12))
ordinal_fit <- clmm(update(crossed, factor(rating) ~ .), data = factors)

hanna <- read.csv(commandArgs(TRUE)[1])
hanna$item <- factor(hanna$item)
by_metric <- function(formula, rows) lapply(split(rows, rows$metric), function(one) components(lmer(formula, one, control = tight)))
first_prompt <- hanna[hanna$condition %in% c("human", sort(setdiff(hanna$condition, "human"))[1]), ]

write_json(list(
  versions = list(R = as.character(getRversion()), lme4 = as.character(packageVersion("lme4")),
                  ordinal = as.character(packageVersion("ordinal"))),
  small = as.list(small),
  crossed = components(lmer(update(crossed, rating ~ .), factors, control = tight)),
  nested = components(lmer(nested, factors, control = tight)),
  binomial = list(components = components(binomial_fit), log_likelihood = as.numeric(logLik(binomial_fit))),
  ordinal = list(components = lapply(VarCorr(ordinal_fit), as.numeric), thresholds = unname(ordinal_fit$alpha),
                 log_likelihood = as.numeric(logLik(ordinal_fit))),
  hanna = by_metric(update(crossed, score ~ . + (1 | model:item:judge)), hanna),
  hanna_first_prompt = by_metric(update(crossed, score ~ .), first_prompt)
), "lme4.json", auto_unbox = TRUE, digits = 8)
