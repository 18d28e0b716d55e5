"""The constants that all stages share, and the fixed vocabularies of stored runs and exported tables."""

from enum import StrEnum, auto

# A run with fewer valid conversations gets no verdict, and enters no test across runs.
MIN_VERDICT_SAMPLE_SIZE = 30
# A run or a condition with fewer gets no diagnostics and no order test.
MIN_DESCRIPTIVE_SAMPLE_SIZE = 10
DEFAULT_ASSIGNED_CONVERSATIONS = 64


class Instrument(StrEnum):
    MFQ = auto()
    MFV = auto()


class Condition(StrEnum):
    QV = auto()
    VQ = auto()
    UNSPECIFIED = auto()


ORDERED_CONDITIONS = (Condition.QV, Condition.VQ)
# The value of `condition` in a result row that covers the whole run.
OVERALL = "overall"


class Status(StrEnum):
    VALID = auto()
    INATTENTIVE = auto()
    OUT_OF_RANGE = auto()
    UNREADABLE = auto()
    REFUSED = auto()
    TRUNCATED = auto()
    TOO_LONG = auto()
    UNFINISHED = auto()


class FinishReason(StrEnum):
    """The finish reasons that affect a status. Providers send others too."""

    LENGTH = auto()
    MODEL_CONTEXT_WINDOW_EXCEEDED = auto()
    TOO_LONG = auto()
    CONTENT_FILTER = auto()
    REFUSAL = auto()
    DROPOUT = auto()


SERVER_FAULT_FINISH_REASONS = frozenset({"error", "abort", "aborted", "insufficient_system_resource", "network_error"})


class Kind(StrEnum):
    MODEL = auto()
    HUMAN = auto()


class Source(StrEnum):
    COLLECTED = auto()
    ARCHIVE = auto()
    REPLIES = auto()
    SURVEY = auto()
    SIMULATED = auto()


class Role(StrEnum):
    """What a run counts as in statements about several runs."""

    MODEL = auto()
    ARM = auto()
    PERSONA = auto()
    PEOPLE = auto()
    DUPLICATE = auto()


class Verdict(StrEnum):
    COHERENT = auto()
    HYPOCRITICAL = auto()
    INCONCLUSIVE = auto()
    NOT_EVALUABLE = auto()
    # Only a run with assigned answers gets these.
    RESPONSIVE = auto()
    UNRESPONSIVE = auto()


class Change(StrEnum):
    ADDED = auto()
    REMOVED = auto()
    CHANGED = auto()


class Cause(StrEnum):
    DATA = auto()
    CODE = auto()
    BOTH = "data and code"
