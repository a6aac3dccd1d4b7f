"""Dead, broken and leaning trees, as the file's own columns mark them."""

from collections.abc import Iterable, Mapping

import numpy as np

from dendrofit.arrays import Bools
from dendrofit.errors import DataError
from dendrofit.inventory.cells import Cells
from dendrofit.inventory.columns import Columns, abridged, texts
from dendrofit.inventory.judgements import Judgements
from dendrofit.inventory.names import words
from dendrofit.inventory.roles import candidates, find_columns
from dendrofit.inventory.source import Source

DEAD, SOUND = "dead", "sound"
# Single letters are left out: D is dead in one inventory and dominant in the next.
WORDS = {
    DEAD: """dead snag standingdead deadstanding morta morto mortaempe muerto muerta muertoenpie tot abgestorben totholz
        mort morte mortsurpied 死 死亡 枯死 枯死木 枯立木 死树""",
    "broken": """broken brokentop topbroken snapped quebrada quebrado pontaquebrada roto rota tronchado descopado
        gebrochen abgebrochen bruch wipfelbruch kronenbruch casse cassee brise 断梢 断梢木 断头 折断 风折""",
    "leaning": "leaning inclinada inclinado schief geneigt schrag penche penchee incline 倾斜 倾斜木",
    SOUND: """sound live alive living healthy normal ok dominant dominante dominada viva vivo sadia sano sana
        lebend lebendig gesund vivant vivante sain 活 存活 活立木 正常 健康""",
}
LIVING = ("live", "alive", "living", "viva", "vivo", "lebend", "vivant", "存活")
ANSWERS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "x", "sim", "si", "s", "ja", "j", "oui", "是"), True),
    **dict.fromkeys(("verdadeiro", "verdadero", "wahr", "vrai"), True),
    **dict.fromkeys(("0", "false", "f", "no", "n", "nao", "nein", "non", "否", "falso", "falsch", "faux"), False),
}
_STATES = {word: state for state, known in WORDS.items() for word in known.split()}
_REMEDY = 'Say what they mean with --status-codes, as "2=dead,B=broken,1=sound".'


def status_columns(free: list[str], header: list[str], options: Columns) -> list[str]:
    """Those named, else every column with a usual name: a file may have one for dead and another for broken."""
    if options.status is not None:
        return [] if options.status == "none" else find_columns(texts(options.status), header, "status")
    names = [name for name in free if _flag(name) or candidates([name], "status")]
    if options.status_codes and not names:
        raise DataError("--status-codes needs a column. Name it with --status.")
    return names


def judge_values(name: str, values: Iterable[str], judged: Judgements) -> list[str]:
    """All that a column holds, since what a 1 means depends on the other values. A part of a file may lack some."""
    return judged.of(f"{name} values", lambda: list(values))


def read_marks(
    source: Source, names: list[str], options: Columns, notes: list[str], judged: Judgements
) -> dict[str, Bools]:
    """The rows of each state but sound. A value that is not understood marks nothing, and is reported."""
    codes, marks = _codes(options.status_codes), dict[str, Bools]()
    for name in names:
        labels = Cells(source.column(name)).labels()
        values = labels.dropna().unique().tolist()
        states = _states(name, list(dict.fromkeys(judge_values(name, values, judged) + values)), codes)
        if unknown := [value for value, state in states.items() if state is None]:
            doubt = f"Column {name!r} has values of unknown meaning ({abridged(unknown)})"
            if options.status is not None and len(unknown) == len(states):
                raise DataError(f"{doubt}. {_REMEDY}")
            notes.append(f"{doubt}, which mark no tree. {_REMEDY}")
        for state in WORDS:
            if state != SOUND and (values := [value for value in states if states[value] == state]):
                marks[state] = marks.get(state, np.False_) | labels.isin(values).to_numpy()
    return marks


def _states(name: str, values: list[str], codes: dict[str, str]) -> dict[str, str | None]:
    answers = [ANSWERS.get(_plain(value)) for value in values]
    # In a column of 1 and 2, even the 1 could mean either.
    if (flag := _flag(name)) and None not in answers:
        return {value: flag[bool(answer)] for value, answer in zip(values, answers, strict=True)}
    return {value: codes.get(value.casefold()) or _STATES.get(_plain(value)) for value in values}


def _flag(name: str) -> tuple[str, str] | None:
    """The states that no and yes stand for, in a column called "dead", "is_broken" or "alive"."""
    word = "".join(words(name)).removeprefix("is")
    if word in LIVING:
        return DEAD, SOUND
    return (SOUND, state) if (state := _STATES.get(word, SOUND)) != SOUND and word != "tot" else None  # Or a total.


def _codes(given: str | Mapping[object, str] | None) -> dict[str, str]:
    pairs = [part.partition("=")[::2] for part in given.split(",")] if isinstance(given, str) else (given or {}).items()
    codes = {str(value).strip().casefold(): str(state).strip().lower() for value, state in pairs}
    if not set(codes.values()) <= WORDS.keys():
        raise DataError(f'--status-codes gives each value one of {", ".join(WORDS)}, as "2=dead,B=broken".')
    return codes


def _plain(value: str) -> str:
    return value if value.startswith("-") else "".join(words(value))  # -1 is no yes.
