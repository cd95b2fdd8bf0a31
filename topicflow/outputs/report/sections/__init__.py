"""The report's sections of charts. Each is a function that returns None if a project has nothing to show in it."""

from collections.abc import Callable

from topicflow.outputs.report.data import ReportData
from topicflow.outputs.report.sections.groups import groups_section
from topicflow.outputs.report.sections.section import Section
from topicflow.outputs.report.sections.stability import stability_section
from topicflow.outputs.report.sections.statistics import effects_section, outcomes_section
from topicflow.outputs.report.sections.themes import themes_section

# In the order of the navigation.
SECTIONS: list[Callable[[ReportData], Section | None]] = [
    themes_section,
    groups_section,
    effects_section,
    outcomes_section,
    stability_section,
]
