"""A paragraph for the methods section of a paper, written from a project's manifest, with its references."""

from dataclasses import dataclass

from topicflow.embed.outside import is_outside, model_name
from topicflow.store.manifest import Manifest
from topicflow.text.cleaning.settings import KINDS

# The name under which `export` writes this paragraph.
METHODS = "methods"

_MODELS = {
    "graph": "k-means on vectors of meaning and wording, smoothed along their nearest-neighbour graph, and a linear "
    "classifier that learned those clusters",
    "groups": "a linear classifier that learned the given groups",
    "codebook": "the similarity of each clause to the codes' names and descriptions, adapted by self-training",
    "lda": "latent Dirichlet allocation (Blei et al. 2003), as gensim implements it",
    "nmf": "non-negative matrix factorisation of TF-IDF (Lee and Seung 1999), as scikit-learn implements it",
    "senmfk": "a SeNMFk-style factorisation of TF-IDF and word context (Vangara et al. 2021)",
    "s3": "an S³-style independent component analysis of the embeddings (Kardos et al. 2024)",
    "top2vec": "a top2vec-style clustering of the embeddings (Angelov 2020)",
    "bertopic": "BERTopic (Grootendorst 2022), with every text assigned to its nearest topic vector",
    "sstm": "a small self-supervised network, trained to give neighbouring texts the same topics",
    "topicgpt": "TopicGPT-style prompting of a language model (Pham et al. 2024)",
}

# The models whose number of topics comes from the shared rule. The others have rules of their own.
_MODELS_OF_SHARED_COUNT = ("graph", "lda", "nmf", "s3", "sstm")

# Each work, by the words that cite it.
_REFERENCES = {
    "Angelov 2020": "Angelov, D. (2020). Top2Vec: Distributed representations of topics. arXiv:2008.09470.",
    "Ben-Hur et al. 2002": "Ben-Hur, A., Elisseeff, A. and Guyon, I. (2002). A stability based method for discovering "
    "structure in clustered data. Pacific Symposium on Biocomputing 7, 6-17.",
    "Benjamini and Hochberg 1995": "Benjamini, Y. and Hochberg, Y. (1995). Controlling the false discovery rate. "
    "Journal of the Royal Statistical Society B 57, 289-300.",
    "Bischof and Airoldi 2012": "Bischof, J. M. and Airoldi, E. M. (2012). Summarizing topical content with word "
    "frequency and exclusivity. Proceedings of ICML 29, 201-208.",
    "Blei et al. 2003": "Blei, D. M., Ng, A. Y. and Jordan, M. I. (2003). Latent Dirichlet allocation. Journal of "
    "Machine Learning Research 3, 993-1022.",
    "Bouma 2009": "Bouma, G. (2009). Normalized (pointwise) mutual information in collocation extraction. Proceedings "
    "of GSCL, 31-40.",
    "Chang et al. 2009": "Chang, J., Boyd-Graber, J., Gerrish, S., Wang, C. and Blei, D. M. (2009). Reading tea "
    "leaves: How humans interpret topic models. Advances in Neural Information Processing Systems 22, 288-296.",
    "Grootendorst 2022": "Grootendorst, M. (2022). BERTopic: Neural topic modeling with a class-based TF-IDF "
    "procedure. arXiv:2203.05794.",
    "Kardos et al. 2024": "Kardos, M. et al. (2024). S³: Semantic signal separation. arXiv:2406.09556.",
    "Korn and Graubard 1998": "Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for proportions with small "
    "expected number of positive counts estimated from survey data. Survey Methodology 24, 193-201.",
    "Krippendorff 2004": "Krippendorff, K. (2004). Content Analysis: An Introduction to Its Methodology, 2nd ed. Sage.",
    "Lee and Seung 1999": "Lee, D. D. and Seung, H. S. (1999). Learning the parts of objects by non-negative matrix "
    "factorization. Nature 401, 788-791.",
    "Pham et al. 2024": "Pham, C. M. et al. (2024). TopicGPT: A prompt-based topic modeling framework. "
    "arXiv:2311.01449.",
    "Reimers and Gurevych 2019": "Reimers, N. and Gurevych, I. (2019). Sentence-BERT: Sentence embeddings using "
    "Siamese BERT-networks. arXiv:1908.10084.",
    "Vangara et al. 2021": "Vangara, R. et al. (2021). Finding the number of latent topics with semantic non-negative "
    "matrix factorization. IEEE Access 9, 117217-117231.",
}


@dataclass(frozen=True)
class Validation:
    """What coders judged: the `validation` table's rows, the seed, the version, and how many topics changed since."""

    rows: list[dict]
    seed: int
    version: int
    n_changed: int


@dataclass(frozen=True)
class Study:
    """What was done with a version, beyond what its manifest records.

    Attributes:
        scores: Each stored metric's overall value.
        n_moved: How many texts the user moved.
        hidden: How many documents have each kind of hidden span.
        prevalence: A row of that table, which has its number of documents and its clusters; None with no topics.
        formula: That of the effects, if they were estimated.
        effects: A row of that table, likewise.
        validation: The coders' results, if there are any.
        audit: The audit's row for all codes, if it has answers.
    """

    scores: dict[str, float]
    n_moved: int
    hidden: dict[str, int]
    prevalence: dict | None
    formula: str | None
    effects: dict | None
    validation: Validation | None
    audit: dict | None


def methods_text(manifest: Manifest, study: Study) -> str:
    """Return the paragraph, and under it the works that it cites."""
    sentences = [
        *_corpus(manifest),
        *_cleaning(study.hidden),
        *_vectors(manifest),
        *_model(manifest),
        *_later_changes(manifest, study.n_moved),
        *_scores(study.scores),
        *_prevalence(manifest, study.prevalence),
        *_effects(study.formula, study.effects),
        *_validation(study.validation),
        *_audit(study.audit),
        _versions(manifest),
    ]
    paragraph = " ".join(sentences)
    references = [reference for citation, reference in _REFERENCES.items() if citation in paragraph]
    return "\n\n".join([paragraph, *references]) + "\n"


def _corpus(manifest: Manifest) -> list[str]:
    counts = manifest.counts
    release = manifest.libraries.get("topicflow", "")
    languages = ", ".join(manifest.resolved.languages)
    sentences = [f"We analysed {counts['documents']:,} documents (language: {languages}) with topicflow {release}."]
    if counts["skipped"]:
        sentences.append(f"Of these, {counts['skipped']:,} had no words and were given no topic.")
    return sentences


def _cleaning(hidden: dict[str, int]) -> list[str]:
    labels = KINDS | {"patterns": "matches of our own patterns"}
    kinds = [f"{label} ({hidden[kind]:,})" for kind, label in labels.items() if kind in hidden]
    return [f"Cleaning hid the following from the model (documents in brackets): {', '.join(kinds)}."] if kinds else []


def _vectors(manifest: Manifest) -> list[str]:
    resolved = manifest.resolved
    sentences = []
    if resolved.given_dimension:
        sentences.append(f"Each document was represented by a given vector of {resolved.given_dimension} dimensions.")
    if resolved.encoder and is_outside(resolved.encoder["name"]):
        sentences.append(f"Texts were embedded with {model_name(resolved.encoder['name'])}.")
    elif resolved.encoder:
        details = [f"revision {resolved.encoder['revision']}"] if resolved.encoder["revision"] else []
        if manifest.encoder_variant != "full":
            details.append(f"{manifest.encoder_variant} variant")
        # A local encoder's path says nothing to a reader, and may name the user.
        name = resolved.encoder["name"].replace("\\", "/").split("/")[-1]
        cited = "; ".join([*details, "Reimers and Gurevych 2019"])
        sentences.append(f"Texts were embedded with {name} ({cited}).")
    if resolved.encoder and (dimensions := manifest.config["embed"].get("dimensions")):
        sentences.append(f"The first {dimensions} dimensions of each vector were kept.")
    if resolved.student:
        texts = "all texts" if manifest.config["embed"]["student"] == "all" else "texts longer than its window"
        sentences.append(
            f"For speed, {texts} were embedded by a table of token vectors, which was distilled from that encoder on "
            "a sample of the corpus."
        )
    if resolved.unit == "clause":
        sentences.append("Texts were split into clauses by rule, and each counts for every topic that a clause has.")
    if resolved.unit == "segment":
        sentences.append(
            f"Documents were split where their topic changes, by the {manifest.config['segment']['method']} segmenter, "
            f"and their {manifest.counts['segments']:,} segments were modelled. A document's share of a topic is that "
            "of its characters, or the model's own estimate if it was not split."
        )
    return sentences


def _model(manifest: Manifest) -> list[str]:
    settings = manifest.config["model"]
    options = "".join(f", {name} = {value}" for name, value in settings["options"].items())
    sentences = [
        f"Topics were assigned by {_MODELS[settings['name']]}. The model was fitted on at most "
        f"{settings['sample']:,} distinct texts (seed = {manifest.config['seed']}{options})."
    ]
    if settings["guides"]:
        sentences.append(f"Of the topics, {len(settings['guides'])} were specified in advance.")
    return [*sentences, _count(manifest)]


def _count(manifest: Manifest) -> str:
    settings = manifest.config["model"]
    if settings.get("from_column"):
        return f"The topics are the values of the variable {settings['from_column']}."
    if settings["name"] == "codebook":
        return "The texts that fitted no code were clustered into suggested codes, or left uncoded."
    if isinstance(settings["topics"], int):
        return f"The number of topics was set to {settings['topics']}."
    if settings["name"] not in _MODELS_OF_SHARED_COUNT:
        return "The number of topics was chosen by that method's own rule."
    step = "" if settings["topics"] == "auto" else f" The next {settings['topics']} level was then used."
    if "stability" not in manifest.tables:
        return f"The number of topics was chosen automatically.{step}"
    return (
        "The number of topics was chosen by how well the clusters recurred in random subsets of the texts "
        f"(Ben-Hur et al. 2002), and by how alike their texts were.{step}"
    )


def _later_changes(manifest: Manifest, n_moved: int) -> list[str]:
    """Say what happened after the fit, which a reader needs in order to repeat the result."""
    changes = {
        "topics renamed or merged into": sum(topic.edited for topic in manifest.live_topics),
        "topics created or split off": sum(topic.corrected for topic in manifest.live_topics),
        "topics retired": sum(topic.retired for topic in manifest.topics),
        "topics left out of totals": sum(topic.ignored for topic in manifest.live_topics),
        "texts moved to another topic": n_moved,
    }
    sentences = []
    if n_later := sum(len(shard.live_rows()) for shard in manifest.shards if shard.since_fit):
        sentences.append(f"Of the documents, {n_later:,} came after the fit, and could add topics to it.")
    if made := [f"{change}: {count:,}" for change, count in changes.items() if count]:
        sentences.append(f"The result was corrected by hand ({'; '.join(made)}).")
    return [*sentences, f"There are {len(manifest.live_topics)} topics in the end."]


def _scores(scores: dict[str, float]) -> list[str]:
    if "npmi" not in scores or "diversity" not in scores:
        return []
    return [
        f"The first ten words of their keywords have a mean NPMI (Bouma 2009) of {scores['npmi']:.2f} and a diversity "
        f"of {scores['diversity']:.2f}, on the texts that they were picked from."
    ]


def _prevalence(manifest: Manifest, row: dict | None) -> list[str]:
    if row is None:
        return []
    return [
        "FREX words (Bischof and Airoldi 2012) weigh frequency and exclusivity equally, as in the R package stm.",
        prevalence_in_words(manifest, row),
    ]


def prevalence_in_words(manifest: Manifest, row: dict) -> str:
    """Say what prevalence and its interval are, given a row of that table."""
    meanings = {
        "segment": "a topic's mean share of a document, with Student's",
        "clause": "the share of documents that mention a topic, with Wilson's",
        "document": "the share of documents whose main topic it is, with Wilson's",
    }
    widened = ""
    if row["cluster"]:
        widened = f", widened for clustering by {row['cluster']} ({_clusters(row)}; Korn and Graubard 1998)"
    return f"Prevalence is {meanings[manifest.resolved.unit]} 95% interval{widened}."


def _effects(formula: str | None, row: dict | None) -> list[str]:
    if row is None:
        return []
    return [
        f"Each topic's share was regressed on {formula} by least squares, over {row['count']:,} documents.",
        errors_in_words(row),
        "The topics were fitted without the covariates, and no interval includes the uncertainty of that fit.",
    ]


def _clusters(row: dict) -> str:
    """Say how many clusters there are, since that, and not the number of documents, bounds the precision."""
    return "1 cluster" if row["clusters"] == 1 else f"{row['clusters']:,} clusters"


def errors_in_words(row: dict) -> str:
    """Say what the effects' standard errors and p-values are, given a row of that table."""
    errors = f"clustered by {row['cluster']} ({_clusters(row)}; CR3)" if row["cluster"] else "robust (HC3)"
    return (
        f"Standard errors are {errors}, or the classical ones where those are larger, and p-values are adjusted for "
        "the false discovery rate over all topics and terms (Benjamini and Hochberg 1995)."
    )


def _validation(validation: Validation | None) -> list[str]:
    if validation is None:
        return []
    sentences = [f"Coders who saw no topic's name judged items that were drawn at random (seed = {validation.seed})."]
    sentences += [_task(row) for row in validation.rows if row["topic"] is None and row["coder"] is None]
    if validation.n_changed:
        sentences.append(
            f"They saw an earlier result (version {validation.version}), of whose topics {validation.n_changed} have "
            "since ended or have other keywords."
        )
    return sentences


def _task(row: dict) -> str:
    """Describe one task of a validation, and give its result."""
    who = f"{row['coders']} coders" if row["coders"] > 1 else "1 coder"
    details = [f"95% CI {row['low']:.2f} to {row['high']:.2f}"] if row["low"] is not None else []
    if row["p"] is not None:
        p = "< 0.001" if row["p"] < 0.001 else f"= {row['p']:.3f}"
        details.append(f"chance {row['chance']:.2f}, one-sided exact p {p}")
    if row["alpha"] is not None:
        level = "ordinal" if row["task"] == "rating" else "nominal"
        details.append(f"{level} alpha {row['alpha']:.2f}, Krippendorff 2004")
    result = f"{row['value']:.2f}" + (f" ({'; '.join(details)})" if details else "")
    if row["task"] == "rating":
        return f"For how related the keywords of {row['items']} topics are, from 1 to 3, {who} gave a mean of {result}."
    n_true = round(1 / row["chance"]) - 1
    if row["task"] == "word intrusion":
        task = f"(Chang et al. 2009), {who} picked another topic's keyword from among a topic's first {n_true}"
    else:
        task = (
            f"(after Chang et al. 2009), {who} read the openings of passages from {n_true} of {n_true + 1} topics, and "
            "picked the topic that was left over"
        )
    return f"In {row['task']} {task}. Precision over {row['items']} items was {result}."


def _audit(row: dict | None) -> list[str]:
    if row is None or row["precision"] is None or row["recall"] is None:
        return []
    precision, recall = (
        f"{row[name]:.2f} (95% CI {row[f'{name}_low']:.2f} to {row[f'{name}_high']:.2f})"
        for name in ("precision", "recall")
    )
    return [
        f"Against documents that were labelled separately, the coding has precision {precision} and recall {recall}."
    ]


def _versions(manifest: Manifest) -> str:
    libraries = [f"{name} {version}" for name, version in manifest.libraries.items() if "topicflow" not in name]
    return f"The installed libraries were {', '.join(libraries)}."
