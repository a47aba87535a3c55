# Rscript peer.R PACKAGE TASK RESPONSES QMATRIX prints [seconds, log-likelihood] for an R peer.
arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
task <- arguments[2]
if (task == "version") {
  cat(as.character(packageVersion(package)), "\n", sep = "")
  quit()
}
suppressMessages(library(package, character.only = TRUE))
x <- as.matrix(read.csv(arguments[3]))
q <- as.matrix(read.csv(arguments[4]))

if (task == "accuracy") fitted <- CDM::din(x, q, progress = FALSE)
run <- function() {
  if (task == "accuracy") {
    CDM::cdm.est.class.accuracy(fitted, version = 2)
    return(fitted)
  }
  if (package == "mirt") return(mirt::mirt(x, 1, "2PL", verbose = FALSE))
  if (package == "TAM") return(TAM::tam.mml.2pl(x, verbose = FALSE))
  if (startsWith(task, "graded_")) {
    return(GDINA::GDINA(x, q, model = toupper(sub("graded_", "", task)), sequential = TRUE, verbose = 0))
  }
  if (package == "GDINA") task <- sub("levels_", "", task)
  if (package == "GDINA") return(GDINA::GDINA(x, q, model = toupper(task), verbose = 0))
  if (task %in% c("dina", "dino")) return(CDM::din(x, q, rule = toupper(task), progress = FALSE))
  CDM::gdina(x, q, rule = if (task == "llm") "ACDM" else toupper(task), progress = FALSE,
             linkfct = if (task == "llm") "logit" else "identity", calc.se = FALSE)
}
times <- c()
while (sum(times) < 1.5) {
  start <- Sys.time()
  result <- run()
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
loglik <- if (package == "mirt") mirt::extract.mirt(result, "logLik") else as.numeric(logLik(result))
cat(sprintf("\n[%.6f, %.4f]\n", median(if (length(times) > 1) times[-1] else times), loglik))
