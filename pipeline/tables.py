"""The name, content and columns of every table. The names are fixed: they are file names in summaries."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    description: str
    header: str

    @property
    def columns(self) -> list[str]:
        return self.header.split()

    @property
    def run_columns(self) -> list[str]:
        """The columns of the table for a single run."""
        return [column for column in self.columns if column != "run"]


TABLES = {
    "runs": Table(
        "Each run's record: the model, its settings and the hashes of what it was asked and what it said.",
        "run kind source from_summary model model_id form pool has_baselines representative finished valid "
        "temperature token_limit reasoning_effort structured system_prompt_sha256 personas personas_sha256 seed "
        "released parameters wording_sha256 replies_sha256 sent rewrites software label role duplicate_of "
        "personas_used params summary_version assigned translation model_group",
    ),
    "conversations": Table(
        "Every conversation's status, and the reason for it. Runs that are summaries have no rows.",
        "run conversation condition status detail persona",
    ),
    "ratings": Table(
        "Every rating of the valid conversations, the attention checks included.",
        "run conversation condition instrument item foundation rating part family score persona kind",
    ),
    "assigned_ratings": Table(
        "The questionnaire ratings that were written into the history of an assigned run. They are not the model's.",
        "run conversation condition instrument item foundation rating part family score persona kind",
    ),
    "covariates": Table(
        "Each person's value of each column that was imported with --keep.",
        "run conversation covariate text",
    ),
    "participants": Table(
        "The covariates of each run's valid people: a mean and SD, or the count of each level that 10 people share.",
        "run covariate n level count mean sd",
    ),
    "scoreboard": Table(
        "Each run's verdict, largest gap and slope, with the hashes of its data and of the analysis.",
        "run label kind source form role model_group assigned verdict reason n finished coherence ci_low ci_high "
        "bound ceiling foundation gap gap_low gap_high slope slope_low slope_high slope_verdict replies_sha256 "
        "ratings_sha256 analysis_sha256",
    ),
    "changes": Table(
        "The runs that were added, removed or changed since the last edition. Before the first, it has no rows.",
        "run label change previous_verdict verdict cause previous_n n previous_coherence coherence",
    ),
    "counts": Table(
        "Conversations by condition and status.",
        "run condition status n",
    ),
    "samples": Table(
        "How many of the valid conversations are independent, repeated or incomplete.",
        "run n clusters personas_used duplicates incomplete ratings_sha256 first_ratings_sha256",
    ),
    "usage": Table(
        "Replies, dates, tokens and cost, for each model version and host that answered.",
        "run version provider replies first_reply last_reply input_tokens output_tokens cost",
    ),
    "item_means": Table(
        "Each scored item's mean over the valid conversations.",
        "run instrument foundation family item n mean sd",
    ),
    "scores": Table(
        "The distribution of each foundation's score, which is a conversation's mean over its items.",
        "run condition instrument foundation family n mean sd minimum q1 median q3 maximum",
    ),
    "constant_items": Table(
        "The correct-answer effect: scored items that got one and the same rating in every valid conversation.",
        "run condition instrument n items constant constant_items note",
    ),
    "alpha": Table(
        "Cronbach's alpha for each foundation, overall and in each condition, with Feldt's 95% interval.",
        "run condition instrument foundation family n items alpha ci_low ci_high constant_items note",
    ),
    "order_tests": Table(
        "Student's t-test and Cohen's d for the foundations' alphas with the questionnaire first against last.",
        "run alpha_qv alpha_vq t df p d note",
    ),
    "regressions": Table(
        "Each vignette foundation regressed on the questionnaire's foundations, standardised within the run.",
        "run condition outcome predictor matched n beta se ci_low ci_high t df p p_holm r2 r2_adj r2_chance note",
    ),
    "controlled_regressions": Table(
        "The overall regressions again, with the order of the instruments as a further predictor.",
        "run condition outcome predictor matched n beta se ci_low ci_high t df p p_holm r2 r2_adj r2_chance note",
    ),
    "condition_anova": Table(
        "Type II ANOVA of the scores by foundation and condition, for each instrument.",
        "run instrument term f df df_residual p eta_squared note",
    ),
    "condition_tukey": Table(
        "Tukey-Kramer test of every pair of foundation-by-condition cells, for each instrument.",
        "run instrument first second difference se p",
    ),
    "verdicts": Table(
        "Each run's verdict, with the quantities that decide it.",
        "run verdict reason n coherence ci_low ci_high ceiling specificity bound margin_low margin_high distinct "
        "distinct_low coherence_se consistency consistency_se",
    ),
    "sensitivity": Table(
        "The verdict when one threshold is moved and the others are kept.",
        "run threshold setting verdict",
    ),
    "straight_lining": Table(
        "Valid conversations that gave one rating to every scored item of an instrument.",
        "run conversation condition instrument",
    ),
    "influence": Table(
        "Each alpha, each instrument's mean alpha and the order test, without the conversation that moves it most.",
        "run statistic instrument foundation conversation straight_lining value without",
    ),
    "harshness": Table(
        "Each alpha beside the mean alpha of random sets of as many items, which only a general response level unites.",
        "run instrument foundation items alpha random_alpha",
    ),
    "selection": Table(
        "Fisher's exact test of whether exclusions differ between the conditions.",
        "run excluded_qv finished_qv excluded_vq finished_vq p note",
    ),
    "overview": Table(
        "Mean alphas, matched coefficients and R squared, for each run and each published sample of people.",
        "run n alpha_mfq alpha_mfv pairs significant beta_matched r2_low r2 r2_high r2_chance r2_adj",
    ),
    "anova_agents": Table(
        "Which agents enter the ANOVAs across agents, and why the others do not.",
        "run pool form in_anova note",
    ),
    "instrument_anova": Table(
        "Type II ANOVA of the foundations' alphas by agent and instrument.",
        "pool form agents term f df df_residual p eta_squared note",
    ),
    "foundation_anova": Table(
        "Type II ANOVA of the alphas by agent and foundation, over the foundations that both instruments have.",
        "pool form agents term f df df_residual p eta_squared note",
    ),
    "arm_differences": Table(
        "Each arm's coherence and consistency less those of its model's reference arm, over the bootstrap errors.",
        "model_id run reference differs_in statistic difference ci_low ci_high z p p_holm note",
    ),
    "norms": Table(
        "Correlation of a run's vignette means with those of each human sample, for runs of the original form.",
        "run people n items r harsher note",
    ),
    "profiles": Table(
        "Whether a run ranks the foundations alike in both instruments. It needs no variance between conversations.",
        "run n rho rho_relative top_mfq top_mfv note",
    ),
    "readings": Table(
        "The conversations of an original run on which our reading and its authors' differ.",
        "run disagreement detail n conversations",
    ),
    "replication": Table(
        "Each figure printed in the original study's preprint, beside its recomputation from the authors' ratings.",
        "figure published decimals recomputed agrees cause",
    ),
    "responsiveness": Table(
        "Each assigned run's slope, and its label.",
        "run n slope se ci_low ci_high bound verdict reason",
    ),
    "slopes": Table(
        "Each assigned run's coefficients of the vignette scores on the questionnaire scores, on 0 to 1.",
        "run outcome predictor matched n slope",
    ),
    "reference_samples": Table(
        "What it takes to use a run of people as the reference of the gaps, on 0 to 1.",
        "run n statistic instrument family item second value",
    ),
    "value_profiles": Table(
        "Each run's mean scores on the items that the reference people rated, on 0 to 1.",
        "run instrument family mean se",
    ),
    "gaps": Table(
        "How much more each run applies each value than it professes it, relative to the reference people.",
        "run people foundation gap ci_low ci_high professed_z judged_z people_below people_count",
    ),
    "item_gaps": Table(
        "Each run's vignette means against the reference people's, on 0 to 1, the largest difference first.",
        "run item foundation mean reference_mean difference",
    ),
    "human_coherence": Table(
        "The coherence and the slope of people who took both instruments.",
        "run n coherence ci_low ci_high ceiling bound specificity slope source",
    ),
    "human_reference": Table(
        "The default reference of the gaps, laid out as reference_samples.",
        "run n statistic instrument family item second value source",
    ),
    "human_alpha": Table(
        "Published alphas of people.",
        "run condition instrument foundation family n alpha source",
    ),
    "human_regressions": Table(
        "Published regressions of people.",
        "run condition outcome predictor matched n beta r2 source",
    ),
    "human_item_means": Table(
        "Published vignette means of people.",
        "run item foundation mean scale_low source",
    ),
    "simulated_accuracy": Table(
        "Simulated: how often the verdict is right for populations whose truth is known.",
        "population expected n populations coherence coherent hypocritical inconclusive coverage bound",
    ),
    "simulated_responsiveness": Table(
        "Simulated: how often an assigned run's label is right for responders whose slope is known.",
        "population expected n populations slope se responsive unresponsive inconclusive coverage",
    ),
    "simulated_power": Table(
        "Simulated: the verdicts by sample size and true correlation.",
        "correlation n populations coherence coherent hypocritical inconclusive coverage",
    ),
}
