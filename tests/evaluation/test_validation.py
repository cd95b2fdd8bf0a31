"""People as judges: blind tasks, their workbooks, and the statistics of the answers."""

import itertools
import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest
from coders import fill, fill_from_key
from planted import SUBJECTS, corpus, records
from scipy import stats

import topicflow
from topicflow.evaluation.validation.statistics import krippendorff_alpha, mean_rating, p_against_chance, precision

SUBJECT_OF = {word: subject for subject, words in SUBJECTS.items() for word in words.split()}


@pytest.fixture(scope="module")
def handed_out(tmp_path_factory):
    """A folder with a project of five planted subjects, and two coders' workbooks."""
    folder = tmp_path_factory.mktemp("validation")
    texts = [f"{text} Write to ann@example.com" for text in corpus(20, list(SUBJECTS)[:5])[0]]
    project = topicflow.run(records(texts), folder / "project", model="nmf", topics=5, segment=False)
    project.rename(0, "A telling name")
    topicflow.validate(project.path, folder / "coders", coders=["ann", "007"], size=8)
    return folder


@pytest.fixture
def study(handed_out, tmp_path):
    """The paths of a copy of that project, and of its workbooks."""
    shutil.copytree(handed_out, tmp_path, dirs_exist_ok=True)
    return tmp_path / "project", tmp_path / "coders"


def subjects_in(text):
    return {SUBJECT_OF[word] for word in text.replace(",", " ").replace(".", " ").split() if word in SUBJECT_OF}


def reader(task, row):
    """Answer from the row alone, as someone who knows the planted subjects would."""
    if task == "rating":
        return 3 if len(subjects_in(row["words"])) == 1 else 1
    options = [subjects_in(text) for heading, text in row.items() if heading[-1].isdigit()]
    if task == "word intrusion":
        return [options.count(subjects) for subjects in options].index(1) + 1
    return [bool(subjects & subjects_in(row["passages"])) for subjects in options].index(False) + 1


def sheets(path):
    return pd.read_excel(path, sheet_name=None, dtype=str)


def test_the_workbooks_are_blind_masked_and_seeded(study, tmp_path):
    project, coders = study
    first, second = sheets(coders / "ann-1.xlsx"), sheets(coders / "ann-2.xlsx")
    assert (list(first), list(second)) == (["read me", "word intrusion"], ["read me", "rating", "topic intrusion"])
    words = first["word intrusion"]
    assert list(words) == [*(f"word {number}" for number in range(1, 7)), "answer", "item", "coder"]
    assert words.iloc[:, :6].stack().is_unique
    assert (len(words), len(second["rating"]), len(second["topic intrusion"])) == (5, 5, 8)
    everything = "".join(sheet.to_csv() for sheet in [*first.values(), *second.values()])
    assert "telling" not in everything
    assert "Write to" in everything
    assert "example.com" not in everything
    [menu] = openpyxl.load_workbook(coders / "ann-1.xlsx")["word intrusion"].data_validations.dataValidation
    assert (menu.formula1, str(menu.sqref)) == ('"1,2,3,4,5,6"', "G2:G6")
    assert openpyxl.load_workbook(coders / "ann-2.xlsx")["topic intrusion"].row_dimensions[2].height > 5 * 15

    for seed in (0, 1):
        topicflow.validate(project, tmp_path / str(seed), coders="ann", size=8, seed=seed)
        assert sheets(tmp_path / str(seed) / "ann-1.xlsx")["word intrusion"].equals(words) == (seed == 0)


def test_a_reader_finds_every_intruder_and_a_guesser_does_not(study, cli):
    project, coders = study
    for part in (1, 2):
        fill(coders / f"ann-{part}.xlsx", reader)
        fill(coders / f"007-{part}.xlsx", lambda task, row: 2)
    done = cli("validate", project, "--from", coders)
    assert done.status == 0, done.err
    table = topicflow.load(project).table("validation")
    ann, guesser = (table[table.coder == name].set_index("task") for name in ("ann", "007"))
    assert ann.value.tolist() == [1, 1, 3]
    assert ann.p.tolist()[:2] == pytest.approx([6**-5, 4**-8], rel=1e-3)
    assert (guesser.p.iloc[:2] > 0.05).all()
    overall = table[table.coder.isna() & table.topic.isna()]
    assert overall.answers.tolist() == [10, 16, 10]
    assert (overall.alpha < 0.3).all()
    assert table.name.dropna().value_counts()["A telling name"] == 2
    assert f"Precision over 8 items was {overall.value.iloc[1]:.2f} (95% CI" in topicflow.load(project).methods


def test_answers_outlast_edits_but_not_erasing(study, cli):
    project, coders = study
    fill_from_key(project, coders, guesses=0)
    topicflow.validate(project, from_files=coders)
    opened = topicflow.load(project)
    opened.merge([0, 1])
    assert "earlier result (version 2)" in opened.methods
    assert "have since ended" in cli("export", project, "validation").err

    quoted = sheets(coders / "ann-2.xlsx")["topic intrusion"].passages[0]
    texts = opened.table("documents", with_text=True)
    erased = next(row.id for row in texts.itertuples() if row.text.partition(" Write")[0] in quoted)
    opened.forget(erased)
    assert f'"{erased}"' not in (project / "audit.json").read_text("utf-8")
    table = topicflow.validate(project, from_files=coders)
    assert table[table.task == "topic intrusion"]["items"].tolist() == [7, 7, 7]


def test_a_bad_workbook_is_refused_with_its_place(study, cli, tmp_path):
    project, coders = study
    book, copy, stray = coders / "ann-1.xlsx", tmp_path / "copy.xlsx", tmp_path / "stray.csv"

    def refusal(*paths):
        done = cli("validate", project, *(part for path in paths for part in ("--from", path)))
        assert done.status == 2
        return done.err

    assert "No row has an answer" in refusal(book)
    fill(book, lambda task, row: 7)
    assert "row 2: '7' is no answer. Give one number from 1 to 6." in refusal(book)
    fill(book, lambda task, row: 1)
    fill(shutil.copy(book, copy), lambda task, row: 2)
    assert "two people filled in copies" in refusal(book, copy)
    rows = sheets(book)["word intrusion"]
    rows.drop(columns="item").to_csv(stray)
    assert "no column `item`" in refusal(stray)
    rows.assign(item="q0-1").to_csv(stray)
    assert "no item is one that this project drew" in refusal(stray)
    assert "No coder has answered" in refusal()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_workbook_reads_the_same_from_libreoffice_or_as_csv(handed_out, study, tmp_path):
    project, coders = study
    fill_from_key(project, coders)
    books = [coders / "007-1.xlsx", coders / "007-2.xlsx"]
    clean = topicflow.validate(project, from_files=books)

    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "saved", books[1]]
    subprocess.run(command, check=True, capture_output=True)
    typed = sheets(books[0])["word intrusion"].sort_values("word 1")
    typed.assign(answer=" Word " + typed.answer).to_csv(tmp_path / "saved" / "done.csv", sep=";", index=False)
    shutil.copy(handed_out / "project" / "audit.json", project / "audit.json")
    assert topicflow.validate(project, from_files=tmp_path / "saved").equals(clean)


def test_alpha_is_that_of_krippendorffs_worked_example():
    # Four coders and twelve units, with gaps: "Computing Krippendorff's alpha-reliability" (2011).
    coders = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    votes = np.array([[unit.count(value) for value in "12345"] for unit in zip(*coders, strict=True)])
    assert krippendorff_alpha(votes, ordinal=False) == pytest.approx(0.743, abs=5e-4)
    assert krippendorff_alpha(votes, ordinal=True) == pytest.approx(0.815, abs=5e-4)
    assert krippendorff_alpha(np.array([[0, 2], [0, 2]]), ordinal=False) is None


def test_one_coder_gets_the_binomial_test_and_her_copies_add_no_evidence():
    votes, keys = np.eye(6, dtype=int)[[0] * 10], np.array([0] * 6 + [1] * 4)
    expected = stats.binomtest(6, 10, 1 / 6, alternative="greater").pvalue
    low, high = stats.binomtest(6, 10).proportion_ci(method="wilson")
    assert [p_against_chance(votes, keys), p_against_chance(5 * votes, keys)] == pytest.approx([expected] * 2)
    assert (precision(votes, keys).low, precision(votes, keys).high) == pytest.approx((low, high))
    assert precision(5 * votes, keys).low <= low


def test_the_test_against_chance_counts_every_key_and_a_rating_has_students_interval():
    votes = np.array([[2, 1, 0], [0, 3, 0], [1, 1, 0], [0, 0, 1]])
    right = [votes[range(4), keys].sum() for keys in itertools.product(range(3), repeat=4)]
    assert p_against_chance(votes, np.array([0, 1, 2, 0])) == pytest.approx(np.mean(np.array(right) >= 5))
    ratings = np.array([1, 2, 2, 3, 2, 3])
    mean = mean_rating(np.eye(3, dtype=int)[ratings - 1])
    assert (mean.low, mean.high) == pytest.approx(tuple(stats.ttest_1samp(ratings, 0).confidence_interval()))
