# Times one lmer fit. Rscript lmer.R RATINGS.csv FORMULA prints the seconds.
suppressMessages(library(lme4))
ratings <- transform(read.csv(commandArgs(TRUE)[1]), item = factor(item))
cat(system.time(lmer(as.formula(commandArgs(TRUE)[2]), ratings))[["elapsed"]])
