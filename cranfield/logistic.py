"""Logistic regression of relevance on rank and score (Le Calvé and Savoy, 2000)."""

# Importing SciPy takes longer than any other merging method runs.
__lazy_modules__ = ["scipy.optimize", "scipy.special"]

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit

from cranfield.arrays import FloatArray
from cranfield.normalization import normalize_scores, stack_rankings
from cranfield.registry import check_argument

# Negligible for a well-conditioned fit, but keeps coefficients finite on separable data.
RIDGE_PENALTY = 1e-6


@dataclass(frozen=True)
class Training:
    """Training data: one ranking per merged list, in the same order, and their judgments."""

    rankings: Sequence[pl.DataFrame]
    judgments: pl.DataFrame
    relevance_level: int = 1


def predict_relevance_probabilities(
    rows: pl.DataFrame, list_count: int, training: Training, folds: int
) -> pl.DataFrame:
    """Return the stacked `rows` with each score replaced by a probability of relevance.

    A topic that is also a training topic is scored by a model fitted without its fold. Raises
    MethodError if there is such a topic and `folds` is 0.
    """
    check_argument(
        len(training.rankings) == list_count,
        f"There are {list_count} runs but {len(training.rankings)} training runs. "
        "Give one for each run, in the same order.",
    )
    examples = _build_training_examples(training)
    shared_topics = sorted(set(rows["topic"].unique()) & set(examples["topic"].unique()))
    check_argument(
        folds or not shared_topics,
        f"Topic {', '.join(shared_topics[:3])} would be both trained on and scored. "
        "Train on other topics, or ask for cross-validation with a number of folds.",
    )
    fold_by_topic = {topic: index % folds for index, topic in enumerate(shared_topics)}
    fold = pl.col("topic").replace_strict(fold_by_topic, default=-1, return_dtype=pl.Int32)
    examples = examples.with_columns(fold=fold)
    scored_groups = [rows.clear()]
    groups = normalize_scores(rows, "raw").with_columns(fold=fold).group_by("list", "fold")
    for (list_index, held_out_fold), group in groups:
        is_training_row = (pl.col("fold") != held_out_fold) | (pl.col("fold") == -1)
        training_rows = examples.filter(pl.col("list") == list_index, is_training_row)
        check_argument(
            training_rows["relevant"].n_unique() == 2,
            f"Training run {list_index + 1} needs both relevant and other documents. "
            "Check that the qrels are those of its topics, or add topics.",
        )
        predict = fit_logistic_regression(
            _build_feature_matrix(training_rows),
            training_rows["relevant"].cast(pl.Float64).to_numpy(),
        )
        scored_groups.append(
            group.drop("fold").with_columns(score=predict(_build_feature_matrix(group)))
        )
    return pl.concat(scored_groups)


def _build_training_examples(training: Training) -> pl.DataFrame:
    """Return the training rows of judged topics. An unjudged document is non-relevant."""
    judgments = training.judgments.select(pl.col("topic", "document").cast(pl.String), "grade")
    return (
        normalize_scores(stack_rankings(training.rankings), "raw")
        .join(judgments, on="topic", how="semi", maintain_order="left")
        .join(judgments, on=["topic", "document"], how="left", maintain_order="left")
        .with_columns(relevant=(pl.col("grade") >= training.relevance_level).fill_null(False))
    )


def _build_feature_matrix(rows: pl.DataFrame) -> FloatArray:
    return np.column_stack([np.log(rows["rank"].to_numpy()), rows["score"].to_numpy()])


def fit_logistic_regression(
    features: FloatArray, relevant: FloatArray
) -> Callable[[FloatArray], FloatArray]:
    """Fit P = 1 / (1 + exp(-(a + b . features))) by maximum likelihood and return a predictor."""

    mean, standard_deviation = features.mean(axis=0), features.std(axis=0)
    standard_deviation[np.ptp(features, axis=0) == 0] = np.inf

    def build_design_matrix(values: FloatArray) -> FloatArray:
        return np.column_stack([np.ones(len(values)), (values - mean) / standard_deviation])

    x = build_design_matrix(features)

    def compute_loss_and_gradient(b: FloatArray) -> tuple[float, FloatArray]:
        logits = x @ b
        log_loss = np.logaddexp(0, logits).sum() - relevant @ logits
        gradient = x.T @ (expit(logits) - relevant) + RIDGE_PENALTY * b
        return log_loss + RIDGE_PENALTY * (b @ b) / 2, gradient

    def compute_hessian(b: FloatArray) -> FloatArray:
        p = expit(x @ b)
        return (x.T * (p * (1 - p))) @ x + RIDGE_PENALTY * np.eye(len(b))

    initial_coefficients = np.zeros(x.shape[1])
    coefficients = minimize(
        compute_loss_and_gradient,
        initial_coefficients,
        jac=True,
        hess=compute_hessian,
        method="trust-exact",
        tol=1e-8,
    ).x
    return lambda values: expit(build_design_matrix(values) @ coefficients)
