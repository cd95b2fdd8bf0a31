"""A scripted coder, who fills in the workbooks of `validate`."""

import random

import openpyxl

from topicflow.store.answers import read_audit
from topicflow.store.folder import ProjectFolder


def fill(path, answer):
    """Put `answer(task, row)` in each row of a workbook. A row is a dict of its cells by their headings."""
    book = openpyxl.load_workbook(path)
    for sheet in book.worksheets[1:]:
        headings = [cell.value for cell in sheet[1]]
        for cells in sheet.iter_rows(min_row=2):
            row = dict(zip(headings, (cell.value for cell in cells), strict=True))
            cells[headings.index("answer")].value = answer(sheet.title, row)
    book.save(path)


def fill_from_key(project, folder, guesses=0.3):
    """Fill in all the workbooks of a folder rightly, and with the best rating, but for a share of guesses."""
    questions = read_audit(ProjectFolder(project)).rounds[-1].questions
    rng = random.Random(0)

    def answer(task, row):
        question = questions[row["item"]]
        return rng.randint(1, question.n_options) if rng.random() < guesses else question.key or question.n_options

    for path in sorted(folder.glob("*.xlsx")):
        fill(path, answer)
