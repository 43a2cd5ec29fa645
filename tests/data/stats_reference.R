# Generates a data set and records what R makes of it, for tests/test_stats_against_r.py.
# Needs logistf, sandwich, nnet and jsonlite:
#   Rscript tests/data/stats_reference.R tests/data/stats_reference.json

tight <- glm.control(epsilon = 1e-14, maxit = 200)

# glm takes its covariance from the last iteration but one, so it is run again from its answer.
fit_glm <- function(formula, data) {
  first <- glm(formula, binomial, data, control = tight)
  start <- ifelse(is.na(coef(first)), 0, coef(first))
  do.call(glm, list(formula, binomial, data, start = start, control = tight))
}

errors <- function(covariance) unname(sqrt(diag(covariance)))

record_glm <- function(formula, data, cluster) {
  fit <- fit_glm(formula, data)
  rows <- head(data, 8)
  link <- predict(fit, rows, se.fit = TRUE)
  margin <- qnorm(0.975) * link$se.fit
  kinds <- c("HC0", "HC1", "HC2", "HC3")
  tests <- drop1(fit, test = "LRT")[-1, ]
  list(
    coef = unname(coef(fit)), std_err = errors(vcov(fit)), p_value = unname(coef(summary(fit))[, 4]),
    robust = sapply(kinds, function(kind) errors(sandwich::vcovHC(fit, kind)), simplify = FALSE),
    clustered = errors(sandwich::vcovCL(fit, cluster = cluster)),
    profile = unname(suppressMessages(confint(profile(fit, del = 0.1, maxsteps = 60)))),
    log_likelihood = as.numeric(logLik(fit)), deviance = deviance(fit),
    null_deviance = fit$null.deviance, aic = AIC(fit), bic = BIC(fit), df_resid = fit$df.residual,
    terms = rownames(tests), term_statistics = tests$LRT, term_df = tests$Df,
    predictions = unname(plogis(cbind(link$fit, link$fit - margin, link$fit + margin))),
    residuals = sapply(c("deviance", "pearson", "response"),
                       function(kind) unname(head(residuals(fit, kind), 8)), simplify = FALSE),
    leverage = unname(head(hatvalues(fit), 8))
  )
}

record_firth <- function(formula, data) {
  control <- logistf::logistf.control(maxit = 500, lconv = 1e-12, gconv = 1e-10, xconv = 1e-10)
  limits <- logistf::logistpl.control(maxit = 2000, lconv = 1e-10, xconv = 1e-10)
  fit <- do.call(logistf::logistf, list(formula, data, control = control, plcontrol = limits))
  list(
    coef = unname(coef(fit)), std_err = errors(vcov(fit)), p_value = unname(fit$prob),
    profile = unname(cbind(fit$ci.lower, fit$ci.upper)),
    penalized_log_likelihood = unname(fit$loglik["full"]),
    statistic = unname(2 * (fit$loglik["full"] - fit$loglik["null"]))
  )
}

record_multinom <- function(formula, data) {
  fit <- nnet::multinom(formula, data, Hess = TRUE, reltol = 1e-16, abstol = 0, maxit = 10000,
                        trace = FALSE)
  list(
    coef = as.vector(t(coef(fit))), std_err = errors(solve(fit$Hessian)),
    deviance = deviance(fit), aic = AIC(fit),
    predictions = unname(predict(fit, head(data, 8), type = "probs"))
  )
}

generate <- function(n = 200) {
  set.seed(7)
  data <- data.frame(
    x = round(rnorm(n), 2), age = sample(20:70, n, TRUE), flag = rbinom(n, 1, 0.4),
    group = sample(c("a", "b", "c"), n, TRUE), site = sample(25, n, TRUE),
    exposure = round(runif(n, 0.5, 3), 2), trials = sample(9, n, TRUE), count = sample(4, n, TRUE)
  )
  score <- with(data, -1.5 + 0.8 * x + 0.02 * age + 0.7 * (group == "b") - 0.5 * flag * x)
  data$y <- rbinom(n, 1, plogis(score))
  data$successes <- rbinom(n, data$trials, plogis(score))
  data$rare <- as.integer(data$y == 1 & runif(n) < 0.08)
  data$choice <- sapply(score, function(s) sample(c("bus", "car", "walk"), 1, prob = exp(c(0, s, -s))))
  data
}

if (sys.nframe() == 0) {
  data <- generate()
  repeated <- data[rep(seq_len(nrow(data)), data$count), ]
  formulas <- c(
    "y ~ x + age + group",
    "y ~ x * flag + I(age^2) + factor(count) + offset(log(exposure))",
    "cbind(successes, trials - successes) ~ poly(age, 2) + x * group",
    "y ~ 0 + group + x"
  )
  penalised <- c("y ~ x + age + group + rare", "y ~ x * flag + rare + offset(log(exposure))")
  record <- list(
    data = as.list(data),
    glm = sapply(formulas, function(f) record_glm(as.formula(f), data, data$site), simplify = FALSE),
    weighted = record_glm(y ~ x + age + group, repeated, repeated$site),
    firth = sapply(penalised, function(f) record_firth(as.formula(f), data), simplify = FALSE),
    small_firth = record_firth(y ~ x + age + flag, head(data, 14)),
    weighted_firth = record_firth(y ~ x + rare, repeated),
    multinom = record_multinom(choice ~ x + flag + group, data),
    aliased = unname(coef(glm(y ~ x + flag + I(x - 2 * flag) + age + I(0 * x + 3), binomial, data)))
  )
  jsonlite::write_json(record, commandArgs(TRUE)[1], digits = I(11), auto_unbox = TRUE, na = "null")
}
