# R's side of the conversation in worker.py. The argument names the job.
library(nlme)

naslund <- function(trees, ...) {
  nlme(height ~ 1.3 + (dbh / (a + b * dbh))^2, trees, fixed = a + b ~ 1, random = a + b ~ 1 | plot,
       start = c(a = 1.5, b = 0.17), ...)
}

jobs <- list(
  fit = function(file) {
    trees <- read.csv(file)
    function() naslund(trees)
  },
  impute = function(file) function() {
    trees <- read.csv(file)
    fit <- naslund(trees[!is.na(trees$height), ], weights = varPower(form = ~dbh))
    predict(fit, trees, level = 0:1)
  },
  growth = function(file) function() {
    rings <- read.csv(file)
    start <- c(a = 60, b = 6 * (max(rings$age) / 100)^0.6, c = 0.6)
    nlme(dbh ~ a * exp(-b * age^-c), rings, fixed = a + b + c ~ 1, random = a + c ~ 1 | tree,
         start = start, correlation = corAR1(0.9, form = ~age))
  }
)

requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
  if (request == "run") job() else job <- do.call(jobs[[commandArgs(TRUE)]], list(request))
  cat("\nfinished\n")
  flush(stdout())
}
