"""The wide, numeric form of a run's long `ratings` frame, which the statistics compute on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from pipeline.constants import MIN_DESCRIPTIVE_SAMPLE_SIZE, ORDERED_CONDITIONS, OVERALL
from pipeline.stats._sharing import make_shareable

CONDITION_TOO_SMALL = f"it takes {MIN_DESCRIPTIVE_SAMPLE_SIZE} valid conversations in each condition"
# A variance of ratings below this is floating-point error.
VARIANCE_TOLERANCE = 1e-9


class Scale(NamedTuple):
    """The items of one foundation in one instrument. `columns` are indices into the matrix."""

    instrument: str
    foundation: str
    family: str | None
    columns: list[int]


@dataclass(frozen=True)
class RatingMatrix:
    items: pd.DataFrame
    scales: list[Scale]
    # One row per conversation and one column per item. A missing rating is NaN.
    ratings: np.ndarray
    scores: np.ndarray
    conversation: np.ndarray
    condition: np.ndarray
    persona: np.ndarray

    @classmethod
    @make_shareable
    def from_frames(cls, ratings: pd.DataFrame, items: pd.DataFrame | None = None) -> Self:
        if "run" in ratings and ratings["run"].nunique() > 1:
            raise ValueError("`ratings` holds several runs. Select one, or use Results.compute.")
        items = (ratings.drop_duplicates("item") if items is None else items).reset_index(drop=True)
        _, first_rows, row_indices = np.unique(ratings["conversation"].to_numpy(int), True, True)
        item_codes, item_ids = pd.factorize(ratings["item"])
        column_indices = pd.Index(items["item"]).get_indexer(item_ids)[item_codes]
        values = np.full((2, len(first_rows), len(items)), np.nan)
        for layer, column in enumerate(["rating", "score"]):
            values[layer, row_indices, column_indices] = ratings[column].to_numpy(float, na_value=np.nan)
        respondents = ratings.iloc[first_rows]
        return cls(
            items,
            group_scales(items),
            values[0],
            values[1],
            respondents["conversation"].to_numpy(int),
            respondents["condition"].to_numpy(str),
            respondents["persona"].to_numpy(float, na_value=np.nan),
        )

    @property
    def n(self) -> int:
        return len(self.scores)

    @cached_property
    def item_ids(self) -> np.ndarray:
        return self.items["item"].to_numpy(str)

    @property
    def instruments(self) -> list[str]:
        return list(dict.fromkeys(scale.instrument for scale in self.scales))

    def get_scales(self, instrument: str) -> list[Scale]:
        return [scale for scale in self.scales if scale.instrument == instrument]

    def get_columns(self, instrument: str) -> list[int]:
        return [column for scale in self.get_scales(instrument) for column in scale.columns]

    def compute_means(self, columns: list[int]) -> np.ndarray:
        """Return each conversation's mean score over the items that it answered."""
        values = self.scores[:, columns]
        return np.nansum(values, axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)

    def compute_foundation_scores(self, instrument: str) -> dict[str, np.ndarray]:
        return {scale.foundation: self.compute_means(scale.columns) for scale in self.get_scales(instrument)}

    def find_constant_items(self, columns: list[int]) -> list[str]:
        values = self.scores[:, columns]
        return self.item_ids[columns][np.fmax.reduce(values) == np.fmin.reduce(values)].tolist()

    def rescale_scores(self) -> Self:
        """Put the scores on 0 to 1. `items` must have the columns scale_low and scale_high."""
        low, high = self.items[["scale_low", "scale_high"]].to_numpy(float).T
        return replace(self, scores=(self.scores - low) / (high - low))

    def select_rows(self, mask: np.ndarray) -> Self:
        fields = ("ratings", "scores", "conversation", "condition", "persona")
        return replace(self, **{name: getattr(self, name)[mask] for name in fields})

    @make_shareable
    def select_condition(self, condition: str) -> Self:
        return self.select_rows(self.condition == condition)

    def split_by_condition(self) -> Iterator[tuple[str, Self]]:
        """Yield the whole sample, then each ordered condition that has a conversation."""
        yield OVERALL, self
        for condition in ORDERED_CONDITIONS:
            if condition in self.condition:
                yield condition, self.select_condition(condition)

    @property
    def has_both_conditions(self) -> bool:
        return all((self.condition == name).sum() >= MIN_DESCRIPTIVE_SAMPLE_SIZE for name in ORDERED_CONDITIONS)

    @cached_property
    def vectors(self) -> list[bytes]:
        """Each conversation's ratings of the scored items, as a hashable value."""
        columns = [column for scale in self.scales for column in scale.columns]
        return [row.tobytes() for row in np.nan_to_num(self.ratings[:, columns], nan=-1).astype(np.int8)]

    @property
    def persona_count(self) -> int:
        return len(np.unique(self.persona[~np.isnan(self.persona)]))

    @cached_property
    def clusters(self) -> np.ndarray:
        """Each conversation's cluster index. Conversations that share a persona or a rating vector share a cluster."""
        vector_ids = pd.factorize(np.array(self.vectors, dtype=object))[0]
        if not self.persona_count:
            return vector_ids
        from scipy.sparse import coo_array, csgraph

        # Clusters are the connected components of the graph that links each persona to its rating vectors.
        persona_ids = np.unique(self.persona, return_inverse=True)[1]
        edges = coo_array((np.ones(self.n), (persona_ids, self.n + vector_ids)), shape=(2 * self.n, 2 * self.n))
        components = csgraph.connected_components(edges, directed=False)[1][persona_ids]
        return np.unique(components, return_inverse=True)[1]

    @property
    def cluster_count(self) -> int:
        return int(self.clusters.max(initial=-1)) + 1


def group_scales(items: pd.DataFrame) -> list[Scale]:
    """Group the scored items by instrument and foundation, the questionnaire first."""
    scales: dict[tuple[str, str], Scale] = {}
    keys = (items[name].tolist() for name in ("instrument", "foundation", "family"))
    for column, instrument, foundation, family in zip(items.index, *keys, strict=True):
        if pd.notna(foundation):
            scale = Scale(instrument, foundation, family if pd.notna(family) else None, [])
            scales.setdefault((instrument, foundation), scale).columns.append(column)
    return sorted(scales.values(), key=lambda scale: scale.instrument.partition("_")[0])


def describe_shortfall(n: int, minimum: int) -> str:
    return f"{n or 'no'} valid {'conversation' if n == 1 else 'conversations'}, and it takes {minimum}"
