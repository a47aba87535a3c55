# Rscript sampler.R RESPONSES QMATRIX SWEEPS DRAWS writes the draws of every guess and slip, and
# prints the seconds that they took.
arguments <- commandArgs(trailingOnly = TRUE)
x <- as.matrix(read.csv(arguments[1]))
q <- as.matrix(read.csv(arguments[2]))
set.seed(1)
seconds <- system.time(chain <- dina::dina(x, q, as.integer(arguments[3])))[["elapsed"]]
write.csv(t(rbind(chain$GamS, chain$SigS)), arguments[4], row.names = FALSE)
cat(seconds)
