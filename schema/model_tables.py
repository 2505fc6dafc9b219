"""Results of linear models: fits, their diagnostics and their set tests."""

from arrayhouse.schema import columns as c

gene_stats = c.run_table(
    "gene_stats",
    "One row per fit, probe and coefficient or contrast",
    *c.effect(),
    c.probe(),
    *c.gene(),
    c.number("estimate", "Level minus reference, or the slope, on the fit's transformed scale"),
    c.number("se", "Standard error of the estimate"),
    c.number("t", "Ordinary t statistic"),
    c.number("df", "Residual degrees of freedom of the probe"),
    c.number("p", "Two-sided p-value of t"),
    c.number("q", "Benjamini-Hochberg adjustment of p within the coefficient"),
    c.number("moderated_t", "t with the variance moderated towards its prior"),
    c.number("moderated_p", "Two-sided p-value of moderated_t"),
    c.number("moderated_q", "Benjamini-Hochberg adjustment of moderated_p"),
    c.text("status", "ok, or why the statistics are NULL"),
    c.number("average", "Mean transformed value of the probe"),
    c.number("residual_sd", "Residual standard deviation of the probe"),
    c.integer("samples", "Number of samples in which the probe has a value"),
    c.flag("is_representative", "Whether the probe stands for its gene in sets and comparisons"),
    c.flag("is_contrast", "Whether the row is a requested contrast rather than a coefficient"),
)

term_stats = c.run_table(
    "term_stats",
    "One row per fit, probe and term with several coefficients: the F test of the whole term",
    c.text("term", "The model term"),
    c.probe(),
    *c.gene(),
    c.number("f", "F statistic for all of the term's coefficients being 0"),
    c.number("df_term", "Numerator degrees of freedom"),
    c.number("df", "Residual degrees of freedom of the probe"),
    c.number("p", "p-value of f"),
    c.number("q", "Benjamini-Hochberg adjustment of p within the term"),
    c.number("moderated_f", "F with the moderated variance"),
    c.number("moderated_p", "p-value of moderated_f"),
    c.number("moderated_q", "Benjamini-Hochberg adjustment of moderated_p"),
    c.text("status", "ok, or why the statistics are NULL"),
)

set_stats = c.run_table(
    "set_stats",
    "One row per set test, coefficient and gene set",
    *c.effect(),
    *c.gene_set(),
    c.set_size(),
    c.flag("is_leaf", "Whether no band below it is large enough to test; true for other sets"),
    c.number("tau", "Sum of the genes' shifted t, over the square root of size"),
    c.number("p_lower", "Permutation p-value for the set being lower in level"),
    c.number("p_upper", "Permutation p-value for the set being higher in level"),
    c.number("p", "Twice the smaller one-sided p-value, at most 1"),
    c.number("q", "Benjamini-Hochberg adjustment of p over the tested sets"),
    c.number("p_family", "Family-wise p-value by single-step max-T"),
    c.big_integer("permutations", "Arrangements used; with 0 the p-values are NULL"),
    c.number("null_mean", "Mean of tau under permutation"),
    c.number("null_sd", "Standard deviation of tau under permutation"),
)

leading_genes = c.run_table(
    "leading_genes",
    "One row per tested set and gene that drives its tau",
    *c.effect(),
    *c.gene_set(),
    c.integer("rank", "1 for the gene that contributes most"),
    c.probe(),
    *c.gene(),
    c.number("t", "The gene's ordinary t"),
    c.number("share", "Its share of all contributions in the direction of tau"),
)

sample_diagnostics = c.run_table(
    "sample_diagnostics",
    "One row per diagnosed fit and sample; residuals are externally Studentized",
    c.sample(),
    c.number("leverage", "Diagonal of the hat matrix"),
    c.number("residual_mean", "Mean residual over the probes"),
    c.number("residual_low", "2.5th percentile of the residuals"),
    c.number("residual_q1", "Lower quartile of the residuals"),
    c.number("residual_median", "Median residual"),
    c.number("residual_q3", "Upper quartile of the residuals"),
    c.number("residual_high", "97.5th percentile of the residuals"),
    c.number("residual_spread", "Robust standard deviation of the residuals"),
    c.number("cooks_d", "Square root of the mean Cook's D over the probes"),
    c.number("shift_score", "How far the median residual stands from the other samples'"),
    c.number("spread_score", "How far the spread stands from the other samples'"),
    c.number("influence_score", "How far the influence stands from the other samples'"),
    c.flag("is_shifted", "Flagged: the residuals lie to one side"),
    c.flag("is_spread", "Flagged: the residuals are unusually spread"),
    c.flag("is_influential", "Flagged: the sample moves the estimates unusually much"),
    c.text("status", "ok, or why the figures are NULL"),
)

set_diagnostics = c.run_table(
    "set_diagnostics",
    "One row per diagnosed fit, gene set and sample",
    *c.gene_set(),
    c.sample(),
    c.number("residual", "Sum of externally Studentized residuals over the square root of size"),
    c.number("cooks_d", "Square root of the genes' mean Cook's D"),
)

set_summaries = c.run_table(
    "set_summaries",
    "One row per diagnosed fit and gene set",
    *c.gene_set(),
    c.set_size(),
    c.flag("is_leaf", "Whether no band below it is large enough; true for other sets"),
    c.number(
        "residual_sd", "Standard deviation of the set's residuals; near 1 if genes are unrelated"
    ),
    c.number("max_abs_residual", "The largest absolute residual of the set in any sample"),
    c.number("mean_cooks_d", "The mean influence of a sample on the set"),
    c.number("cooks_d", "The largest influence of any sample on the set"),
    c.text("most_influential", "The sample with that influence"),
)

omitted_variables = c.run_table(
    "omitted_variables",
    "One row per diagnosed fit, collection and sample variable that the model leaves out",
    c.text("collection", "The collection whose set residuals were examined"),
    c.integer("rank", "1 for the strongest association; NULL if it could not be tested"),
    c.text("variable", "The variable"),
    c.integer("samples", "Number of samples that have a value for it"),
    c.number("explained", "Share of the variance of the set residuals that it explains"),
    c.number("chance", "The share that it explains on average when permuted"),
    c.number(
        "score", "The excess over chance, in standard deviations of its permutation distribution"
    ),
    c.number("p", "Permutation p-value"),
    c.number("q", "Benjamini-Hochberg adjustment of p over the variables"),
    c.text("status", "ok, or why it could not be tested"),
)

gene_diagnostics = c.run_table(
    "gene_diagnostics",
    "One row per probe and sample of a fit diagnosed with --genes; NULL where leverage is 1",
    c.probe(),
    c.sample(),
    c.number("residual", "Observed minus fitted value"),
    c.number("normalized", "Residual over the residual standard deviation"),
    c.number("int_student", "Internally Studentized residual"),
    c.number("ext_student", "Externally Studentized residual"),
    c.number("cooks_d", "Cook's distance"),
    c.number("dffits", "Scaled change in the fitted value without the sample"),
)

gene_dfbetas = c.run_table(
    "gene_dfbetas",
    "One row per probe, sample and coefficient of a fit diagnosed with --genes",
    c.probe(),
    c.sample(),
    *c.effect(),
    c.number("dfbetas", "Scaled change in the coefficient without the sample"),
)
