"""The model file's layout. It is a promise: add to it only with defaults, and change nothing that is here."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FORMAT, VERSION = "dendrofit-model", 1

Vector = list[float]
Matrix = list[Vector]
Positive = Annotated[float, Meta(gt=0)]
Size = Annotated[float, Meta(ge=0, le=1e150)]
Count = Annotated[int, Meta(ge=0, le=10**12)]


class Part(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Equation(Part):
    formula: str
    response: str
    parameters: list[str]
    breast_height: float
    name: str | None = None


class Term(Part):
    parameter: str
    column: str
    levels: list[str]
    average: Vector
    least_rows: int | None = None


class Effects(Part):
    keys: list[list[str]]
    values: Matrix
    roots: list[Matrix]
    slopes: list[Matrix]


class Level(Part):
    parameters: list[str]
    by: str
    covariance: Literal["general", "diagonal"]
    recurring: bool
    groups: Count
    root: Matrix
    effects: Effects


class Variance(Part):
    kind: Literal["power", "exponential", "constant-power"]
    on: str
    values: Vector
    fixed: bool = False


class Correlation(Part):
    kind: Literal["ar1", "arma11", "compound-symmetry"]
    time: str | None
    by: str | None
    values: list[Annotated[float, Meta(gt=-1, lt=1)]]
    time_step: Positive


class Tails(Part):
    keys: list[list[str]]
    times: Vector
    forecasts: Matrix
    explained: list[Annotated[float, Meta(gt=-1e-9, le=1)]]


class Calibration(Part):
    effects: list[Effects]
    restrained: list[list[str]]
    tails: Tails | None = None


class Record(Part):
    loglik: float | None
    method: str
    reml: bool
    iterations: Count
    rows: Count
    freedom: list[Count]
    fingerprint: str
    notes: list[str]
    dispersion_errors: list[Size | None]


class Curve(Part, tag="curve", tag_field="kind"):
    equation: Equation
    terms: list[Term]
    fixed: Vector
    covariance: Matrix
    sigma: Size
    random: list[Level]
    variance: Variance | None
    correlation: Correlation | None
    marginal: Vector
    marginal_variance: Size
    ranges: dict[str, tuple[float, float]]
    start: dict[str, float]
    record: Record
    drift: Size = 0.0
    calibration: Calibration | None = None


class Member(Part):
    weights: Vector
    trainer: str
    batch_size: Count | None
    epochs: Count
    best_epoch: Count
    samples: Count
    status: str
    history: list[tuple[float | None, float | None]]


class PlotErrors(Part):
    power: Annotated[float, Meta(ge=0, le=1)]
    floor: Positive
    between: Size
    within: Annotated[float, Meta(gt=0, le=1e150)]
    rows: Count
    plots: Count
    calibrated: Calibration | None = None


class Network(Part, tag="network", tag_field="kind"):
    response: str
    breast_height: float
    inputs: list[Term]
    hidden: list[int]
    activation: str | list[str]
    settings: dict[str, bool | int | float | str | None]  # those that were changed; predictions use none of them
    centres: Vector
    scales: list[Positive]
    members: list[Member]
    errors: PlotErrors
    ranges: dict[str, tuple[float, float]]
    rows: Count
    notes: list[str]


class ByPlot(Part):
    keys: list[list[str]]
    values: Matrix


class Kernel(Part):
    knots: Matrix
    length: Annotated[float, Meta(ge=1e-6, le=1e6)]
    mixing: Matrix


class StandCalibration(Part):
    keys: list[list[list[str]]]
    firsts: list[list[Count]]
    effects: Vector
    root: list[tuple[Count, Count, float]]
    absorbed: Matrix
    structure: ByPlot


class StandModel(Part, tag="stand-model", tag_field="kind"):
    covariates: list[str]
    factors: list[str]
    recognised: bool
    breast_height: float
    numeric: list[str]
    categorical: list[str]
    backbone: tuple[Positive, Positive]
    scales: dict[str, tuple[bool, float, Positive, float, float]]
    kernels: dict[str, Kernel]
    levels: dict[str, list[str]]
    gaps: list[str]
    origin: tuple[float, float, Positive]
    weights: Matrix
    local: list[Size]
    noise: list[Annotated[float, Meta(ge=-100, le=100)]]
    ranges: dict[str, tuple[float, float]]
    rows: Count
    plots: Count
    notes: list[str]
    calibration: StandCalibration | None = None


class Averaged(Part, tag="averaged", tag_field="kind"):
    inner: StandModel
    others: list[Model]
    weights: list[list[Annotated[float, Meta(ge=0, le=1)]]]


class StandHeights(Part, tag="stand-heights", tag_field="kind"):
    inner: Model
    simple: Model
    heights: ByPlot


class Corrected(Part, tag="correction-factor", tag_field="kind"):
    inner: Model
    within: Annotated[float, Meta(ge=0, le=1)]
    factors: ByPlot


Model = Curve | Network | StandModel | Averaged | StandHeights | Corrected


class Header(Struct):
    format: str
    version: int


class File(Part):
    format: str
    version: int
    written_by: str
    model: Model
