# Alpha and omega from R's psych. Run in this folder, after mirt.R: Rscript psych.R
# Packages, from conda-forge: r-base r-psych r-gparotation r-jsonlite
suppressMessages({library(psych); library(jsonlite)})

patterns <- read_json("mirt.json")$lsat7$patterns
lsat <- t(sapply(rep(names(patterns), unlist(patterns)), function(row) as.integer(strsplit(row, "")[[1]])))
colnames(lsat) <- paste0("item", 1:5)
rownames(lsat) <- NULL
lsat_alpha <- alpha(lsat)

# Simulated: twelve ratings from 0 to 9, on three correlated factors.
set.seed(1)
general <- rnorm(400)
groups <- sapply(c(0.8, 0.7, 0.6), function(loading) loading * general + sqrt(1 - loading^2) * rnorm(400))
ratings <- sapply(1:12, function(i) {
  loading <- c(0.8, 0.75, 0.7, 0.6)[(i - 1) %% 4 + 1]
  pmin(9, pmax(0, round(4.5 + 1.8 * (loading * groups[, (i - 1) %/% 4 + 1] + sqrt(1 - loading^2) * rnorm(400)))))
})
colnames(ratings) <- paste0("item", 1:12)

write_json(list(
  versions = list(R = as.character(getRversion()), psych = as.character(packageVersion("psych"))),
  lsat7 = list(alpha = lsat_alpha$total$raw_alpha, item_rest = lsat_alpha$item.stats$r.drop,
               low = unlist(lsat_alpha$feldt$lower.ci), high = unlist(lsat_alpha$feldt$upper.ci)),
  ratings = list(rows = apply(ratings, 1, paste, collapse = ""), alpha = alpha(ratings)$total$raw_alpha,
                 omega_h = omega(ratings, 3, plot = FALSE)$omega_h)
), "psych.json", auto_unbox = TRUE, digits = 6)
