# Rscript programmes.R TASK FOLDER prints [seconds, log-likelihood] for R, with its default settings.
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) as.matrix(read.csv(file.path(arguments[2], paste0(name, ".csv"))))
first <- read("first")
second <- read("second")
q <- read("qmatrix")
pooled <- rbind(first, second)
group <- rep(c("a", "b"), c(nrow(first), nrow(second)))
paired <- cbind(first, second)
colnames(paired) <- seq_len(ncol(paired))
tied <- diag(2 * nrow(q))

run <- switch(arguments[1],
  groups = function() {
    as.numeric(logLik(GDINA::GDINA(pooled, q, model = "DINA", group = group, verbose = 0)))
  },
  dif = function() {
    GDINA::dif(pooled, q, group, model = "DINA")
    NaN
  },
  `dif, purified in R too` = function() {
    GDINA::dif(pooled, q, group, model = "DINA", FS.args = list(on = TRUE))
    NaN
  },
  transitions = function() {
    CDM::gdina(paired, kronecker(diag(2), q), rule = "DINA", reduced.skillspace = FALSE,
               delta.designmatrix = rbind(tied, tied), progress = FALSE)$loglike
  }
)
times <- c()
while (sum(times) < 1.5) {
  used <- system.time(loglik <- run(), gcFirst = FALSE)
  times <- c(times, used[["user.self"]] + used[["sys.self"]])
}
# The first call loads the package.
cat(sprintf("\n[%.6f, %.4f]\n", mean(if (length(times) > 1) times[-1] else times), loglik))
