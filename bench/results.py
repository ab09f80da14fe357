"""Reads and judges what the measuring programs print, which is also what a results file holds.

Fields have tabs between them, and other lines are ignored:

    machine  DESCRIPTION
    case     NAME  TITLE  SAMPLES
    figure   LABEL  VALUE  UNIT  BASE_LABEL  BASE  TARGET  NOTE
    failed   NAME

A figure belongs to the case before it, and its last four fields may be empty or absent. TARGET is such as ">= 5" or
"<= 1.05". With a base, ">=" bounds BASE / VALUE, and "<=" bounds VALUE / BASE. Without one they bound the value.
"""

import math
from dataclasses import dataclass, field


def number(value):
    """Three significant digits, or all that come before the point."""
    if not math.isfinite(value) or value == int(value) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.{2 - math.floor(math.log10(abs(value)))}f}"


@dataclass
class Figure:
    label: str
    value: float
    unit: str
    base_label: str
    base: float
    target: str
    note: str

    @property
    def is_ceiling(self):
        return self.target.startswith("<=")

    @property
    def score(self):
        if not self.base_label:
            return self.value
        above, below = (self.value, self.base) if self.is_ceiling else (self.base, self.value)
        return above / below if below else math.inf

    @property
    def bound(self):
        return float(self.target[2:])

    @property
    def is_missed(self):
        return bool(self.target) and not (self.score <= self.bound if self.is_ceiling else self.score >= self.bound)

    def value_text(self):
        return f"{number(self.value)} {self.unit}".strip()

    def base_text(self):
        return f"{self.base_label} {number(self.base)} {self.unit}" if self.base_label else ""

    def ratio_text(self):
        if not self.base_label:
            return ""
        rounds_to_target = self.is_missed and number(self.score) in (number(self.bound), f"{self.bound:.2f}")
        return f"{self.score:.4f}×" if rounds_to_target else f"{number(self.score)}×"

    def target_text(self):
        if not self.target:
            return ""
        return f"{'≤' if self.is_ceiling else '≥'} {self.bound:.3g}{'×' if self.base_label else ''}"


@dataclass
class Case:
    name: str
    title: str
    samples: int
    figures: dict = field(default_factory=dict)


@dataclass
class Results:
    machine: str = ""
    cases: dict = field(default_factory=dict)
    failed: list = field(default_factory=list)
    latest: Case = None

    def add(self, line):
        """Returns the Case or Figure that the line holds, or else None."""
        kind, *fields = line.rstrip("\n").split("\t")
        if kind == "case":
            self.latest = self.cases[fields[0]] = Case(fields[0], fields[1], int(fields[2]))
            return self.latest
        if kind == "figure":
            label, value, unit, base_label, base, target, note = (fields + [""] * 4)[:7]
            figure = Figure(label, float(value), unit, base_label, float(base or 0), target, note)
            self.latest.figures[label] = figure
            return figure
        if kind == "machine":
            self.machine = fields[0]
        elif kind == "failed":
            self.failed.append(fields[0])
        return None

    def targets(self):
        return [(case, figure) for case in self.cases.values() for figure in case.figures.values() if figure.target]


def is_within(name, prefix):
    """Whether `prefix` is the name's first parts. A part that is * stands for any."""
    parts, wanted = name.split("/"), prefix.rstrip("/").split("/")
    return len(wanted) <= len(parts) and all(want in ("*", part) for part, want in zip(parts, wanted))
