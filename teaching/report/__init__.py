"""The class report: one HTML file, with handouts and a sheet of exercises to tag beside it."""

from .commands import class_report, demo_report, render_report

__all__ = ["class_report", "demo_report", "render_report"]
