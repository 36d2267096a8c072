"""The command line's options as keywords, for editors and type checkers. A test compares them with the commands'."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypedDict

from numpy.typing import ArrayLike

from ._metric import Metric

File = str | PathLike[str]
# A path, an array, a dict of arrays, an iterable of feeds, or a function that returns one of the last three.
Samples = Any
Labels = File | ArrayLike
Words = str | Sequence[str]
Pairs = Words | Mapping[str, str]
Numbers = str | float | Sequence[float]


class Reading(TypedDict, total=False):
    """How the samples are read."""

    part: str
    more_data: Samples
    samples: int
    batch: int
    dim: Words | Mapping[str, int]
    labels: Labels
    label_column: str | int
    max_samples: int
    preprocessor: File
    sample_rate: int
    features: str
    language: str
    chunk: int
    chunk_context: int
    feed_back: Pairs
    preset: str
    size: str | tuple[int, int]
    fit: str
    crop_share: float
    pad: float
    filter: str
    channels: str
    layout: str
    scale: str | float
    mean: Numbers
    std: Numbers
    tokenizer: File
    chat_template: File
    text_column: Words
    window: int
    max_tokens: int
    role: Pairs
    class_names: File
    outputs: str


class Running(TypedDict, total=False):
    """Where the model runs."""

    device: str
    tf32: bool
    threads: int
    no_fallback: bool


class Judging(TypedDict, total=False):
    metric: Metric
    boxes: str
    box_threshold: float


class Testing(Judging, total=False):
    test_data: Samples
    test_labels: Labels


class Lasting(Reading, Running, total=False):
    """What a project keeps from one call to the next, besides its samples and its recipe."""

    target: str
    ranges: File


class Opening(Lasting, Testing, total=False):
    recipe: File


class Choices(Lasting, total=False):
    """The choices of precision, but for the precision itself."""

    recipe: File
    set: Pairs
    strip_prefix: str
    method: str
    percentile: float
    weight_bits: str | int
    per_tensor: bool
    rounding: str
    symmetric: bool
    block: int
    w4_input: str
    recovery: str


class Choosing(Choices, total=False):
    data: Samples


class Quantizing(Choosing, total=False):
    precision: str


class Writing(TypedDict, total=False):
    overwrite: bool


class Deploying(TypedDict, total=False):
    runtime: str
    onnxruntime: File
    openvino: File


class Feeds(Reading, total=False):
    data: Samples
    recipe: File


class Inspect(Feeds, Judging, Writing, total=False):
    nodes: bool
    html: File


class Extract(Feeds, total=False):
    from_: Words
    to: Words
    device: str
    threads: int
    tf32: bool
    no_fallback: bool


class Run(Quantizing, total=False):
    profile: bool


class Capture(Quantizing, Writing, total=False):
    keep: int | str
    tensors: str
    shard: str


class Evaluate(Choices, Testing, total=False):
    precision: str


class Export(Quantizing, Testing, Writing, total=False):
    measure: bool
    ranges_json: File
    calibration_cache: File


class Verify(Reading, Running, Testing, Writing, Deploying, total=False):
    recipe: File
    html: File
    layers: bool
    fail_below: float


class Compare(Quantizing, Writing, Deploying, total=False):
    other_data: Samples
    other_device: str
    csv: bool
    html: File
    fail_below: float


class Sensitivity(Choosing, Judging, total=False):
    estimate: bool


class Tune(Quantizing, Testing, Writing, Deploying, total=False):
    min_sqnr: float
    min_agreement: float
    max_drop: float
    max_kl: float
    max_mb: float
    allow: Words
    cost: str


class Explore(Quantizing, Testing, Writing, total=False):
    allow: Words
    html: File


class Generate(Quantizing, total=False):
    chat: bool
    tokens: int
    runtime: str


class Doctor(TypedDict, total=False):
    device: str
    tf32: bool
    model: File
    data: File
