"""Gene tables and cytoBand tables, and the band tree that follows from them."""

import numpy as np

from arrayhouse.analytics.bands import band_tree, parse_location
from arrayhouse.warehouse.bundled import HUMAN, HUMAN_GENES
from arrayhouse.warehouse.errors import ArrayhouseError
from arrayhouse.warehouse.readers.model import Cytobands, GeneTable
from arrayhouse.warehouse.storage.session import Session


def load_bundled_genes(session: Session) -> None:
    session.execute(
        "INSERT INTO _store.genes BY NAME "
        "SELECT ? AS organism, 0 AS edition, * FROM read_parquet(?, hive_partitioning = false)",
        HUMAN,
        str(HUMAN_GENES),
    )
    rebuild_bands(session, HUMAN)


def store_gene_table(session: Session, table: GeneTable, organism: str) -> None:
    """Add the table's genes, in place of those with the same ids. Other genes stay."""
    columns = {
        "gene_id": table.gene_ids,
        "symbol": table.symbols,
        "location": table.locations,
        "name": table.names,
        "aliases": ["\t".join(names) for names in table.aliases],
        "ensembl_ids": ["\t".join(names) for names in table.ensembl_ids],
    }
    edition = session.next_id("genes", "edition")
    with session.registered("given", columns):
        clash = session.value(
            "SELECT organism FROM _store.genes JOIN given USING (gene_id, symbol) "
            "WHERE organism <> ? GROUP BY organism HAVING count(*) > ?",
            organism,
            len(table.gene_ids) // 2,
        )
        if clash:
            raise ArrayhouseError(
                f"{table.source} holds genes of {clash}, not {organism}; correct --organism."
            )
        session.execute(
            "DELETE FROM _store.genes WHERE organism = ? AND gene_id IN (SELECT gene_id "
            "FROM given)",
            organism,
        )
        session.execute(
            """INSERT INTO _store.genes BY NAME
            SELECT DISTINCT ON (gene_id) ? AS organism, ? AS edition, * REPLACE (
                list_filter(split(aliases, chr(9)), lambda x: x <> '') AS aliases,
                list_filter(split(ensembl_ids, chr(9)), lambda x: x <> '') AS ensembl_ids)
            FROM given ORDER BY gene_id, location""",
            organism,
            edition,
        )


def store_cytobands(session: Session, table: Cytobands, organism: str) -> None:
    session.execute("DELETE FROM _store.cytobands WHERE organism = ?", organism)
    places = zip(table.chromosomes, table.names, strict=True)
    session.insert(
        "cytobands",
        {
            "chromosome": table.chromosomes,
            "band": [chromosome + (name or "") for chromosome, name in places],
            "start_bp": np.array(table.starts),
            "end_bp": np.array(table.ends),
            "stain": table.stains,
        },
        organism=organism,
    )


def rebuild_bands(session: Session, organism: str | None) -> None:
    """Derive the organism's tree from every location that its tables and probe maps name."""
    own = "organism IS NOT DISTINCT FROM $1::VARCHAR"
    texts = session.column(
        f"""SELECT location FROM _store.genes WHERE {own} AND location IS NOT NULL
        UNION SELECT band FROM _store.cytobands WHERE {own}
        UNION SELECT location FROM _store.probe_map_rows JOIN _store.probe_maps USING (map_id)
            WHERE {own} AND location IS NOT NULL AND gene_id NOT IN (
                SELECT gene_id FROM _store.genes WHERE {own})
        ORDER BY 1""",
        organism,
    )
    locations = {text: parse_location(text) for text in texts}
    for table, column, rows in (
        ("location_bands", "band", [(t, b) for t, each in locations.items() for b in each.bands]),
        (
            "unreadable_locations",
            "part",
            [(t, p) for t, each in locations.items() for p in each.unreadable],
        ),
    ):
        session.execute(f"DELETE FROM _store.{table} WHERE {own}", organism)
        columns = {"location": [row[0] for row in rows], column: [row[1] for row in rows]}
        session.insert(table, columns, organism=organism)

    tree = band_tree(locations.values())
    chromosomes = {b: path[0] for each in locations.values() for path in each.paths for b in path}
    nodes = {
        "band": list(tree),
        "parent": [parent for parent, _ in tree.values()],
        "depth": np.array([depth for _, depth in tree.values()], np.int32),
        "chromosome": [chromosomes[band] for band in tree],
    }
    session.execute(f"DELETE FROM _store.bands WHERE {own}", organism)
    with session.registered("nodes", nodes):
        session.execute(
            f"""INSERT INTO _store.bands BY NAME
            SELECT $1::VARCHAR AS organism, * FROM nodes LEFT JOIN (
                SELECT l.band, min(start_bp) AS start_bp, max(end_bp) AS end_bp
                FROM _store.cytobands c JOIN _store.location_bands l
                    ON l.location = c.band AND l.organism = c.organism
                WHERE c.{own} GROUP BY l.band) USING (band)
            ORDER BY band""",
            organism,
        )
