"""Removing duplicates, and the corpus that is left."""

from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.files import link
from tasks.history import Remembering
from tasks.night import Night
from tasks.stage import Stage
from tasks.stages.documents import Documents, DocumentTerms
from tasks.store.builds import Build
from tasks.store.outputs import Tally

if TYPE_CHECKING:
    from pipeline.corpus.packs import Corpus


def _wanted(night: Night, kind: str) -> bool:
    """Every id of a user's cluster needs a shard, so those are kept unless the user says so."""
    asked = getattr(night.settings.dedupe, kind)
    return not Documents(night).in_cluster() if asked is None else bool(asked)


class UrlKeys(Stage):
    name = "url-keys"
    version = 2
    needs = (Documents,)
    uses = ("urls", "dedupe.urls")
    libraries = ("ada-url",)

    def build(self, out: Path) -> Tally:
        from pipeline.tables import read_table, write_table
        from pipeline.urls.known import KEYS, keys_of

        urls = Documents(self.night).catalog("url")["url"]
        urls = urls if _wanted(self.night, "urls") else urls.slice(0, 0)
        cache = self.cache(self.used_settings())
        entries = cache.entries()
        known = read_table(entries[0] / "keys") if entries else KEYS.empty_table()
        write_table(keys_of(urls, known, self.settings.urls, self.scratch), out / "urls.parquet")
        kept = cache.entry(self.night.id, lambda entry: link(out / "urls.parquet", entry / "keys"))
        cache.keep_only([kept])
        return Tally(len(urls), len(urls))


class Signatures(Stage):
    name = "signatures"
    needs = (Documents, DocumentTerms)
    uses = ("dedupe.near", "dedupe.threshold", "dedupe.shingle")
    layout_varies = True

    def build(self, out: Path) -> Tally:
        from pipeline.corpus.packs import PACKS
        from pipeline.duplicates.minhash import sign_packs
        from pipeline.tables import parts_of

        terms = self.upstream(DocumentTerms)
        packs = parts_of(terms.path / PACKS) if _wanted(self.night, "near") else []
        folder = out / "signatures.parquet"
        sign_packs(packs, self.settings.dedupe, folder, self.cache(), self.engine)
        return Tally(terms.rows_out, terms.rows_out if packs else 0)

    def upstream_digests(self) -> dict[str, str]:
        # Signatures lie row for row beside the packs, and so depend on their very layout.
        terms = self.upstream(DocumentTerms)
        return super().upstream_digests() | {"layout": terms.files["corpus.parquet"]}


class Dedupe(Remembering):
    name = "dedupe"
    needs = (Documents, DocumentTerms, UrlKeys, Signatures)
    uses = ("dedupe",)
    publishes = ("duplicates.parquet",)

    def repeats(self, build: Build) -> bool:
        # With the same documents, last night's survivors survive again. Keeping the history that
        # chose them lets this stage stay fresh when only the log or the shards change.
        return self.night.repeats_current or self.same_work_as(build)

    def build(self, out: Path) -> Tally:
        import numpy as np
        import pyarrow as pa

        from pipeline.corpus.packs import Corpus
        from pipeline.duplicates.candidates import find_candidates, no_candidates
        from pipeline.duplicates.groups import content_groups, url_groups
        from pipeline.duplicates.survivors import list_duplicates, preference
        from pipeline.tables import write_table

        night, settings = self.night, self.settings
        catalog = Documents(night).catalog("doc_id", "url", "digest", "size", "time")
        groups = np.full((len(catalog), 2), -1)
        if _wanted(night, "urls"):
            groups[:, 0] = url_groups(self.upstream(UrlKeys).table("urls", ["key"])["key"])
        if _wanted(night, "exact"):
            groups[:, 1] = content_groups(catalog)
        candidates = no_candidates(len(catalog))
        if _wanted(night, "near"):
            corpus = Corpus.open(self.upstream(DocumentTerms).path)
            signed = self.upstream(Signatures).path / "signatures.parquet"
            candidates = find_candidates(corpus, signed, settings.dedupe, self.scratch, self.engine)
        before = self.remembered()
        order = preference(catalog, None if before is None else before["doc_id"].combine_chunks())
        threshold = settings.dedupe.threshold
        kept, duplicates = list_duplicates(catalog["doc_id"], order, groups, candidates, threshold)
        write_table(duplicates, out / "duplicates.parquet")
        write_table(pa.table({"doc_id": catalog["doc_id"], "kept": kept}), out / "kept.parquet")
        return Tally(len(catalog), kept.sum())


def kept_corpus(stage: Stage) -> "Corpus":
    """The corpus without its duplicates, for a stage that needs `DocumentTerms` and `Dedupe`."""
    from pipeline.corpus.packs import Corpus

    kept = stage.upstream(Dedupe).table("kept", ["kept"])["kept"]
    return Corpus.open(stage.upstream(DocumentTerms).path, kept)


class KeptDocuments(Stage):
    name = "kept-documents"
    needs = (Documents, Dedupe)
    publishes = ("documents.parquet",)

    def build(self, out: Path) -> Tally:
        from pipeline.documents.kept import write_kept
        from pipeline.documents.texts import TEXTS

        read, kept = self.upstream(Documents), self.upstream(Dedupe).table("kept", ["kept"])["kept"]
        catalog = Documents(self.night).catalog("doc_id", "url", "time", "shard", "routing")
        catalog, places = catalog.filter(kept), read.table("places").filter(kept)
        write_kept(catalog, places, read.path / TEXTS, out / "documents.parquet", self.engine)
        return Tally(len(catalog), len(catalog))
