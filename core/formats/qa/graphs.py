"""A knowledge graph as `head`, `relation` and `tail`: from triples, a wide table, or Neo4j."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from core.common.errors import FileError
from core.common.language import tr, tr_noop
from core.formats.reading import Doubt, Reading
from core.formats.tables import cells, lists
from core.formats.tables.reader import Column, Table, TableFile, tables_in
from core.formats.tables.tool_exports import Record, Unfolding, Unusable

ROLE, PARTS = "graph", ["head", "relation", "tail"]
TRIPLES = [
    Column(name, tuple(headers.split(", ")), required=True)
    for name, headers in {
        "head": "subject, 头实体, 主语, 主体, 实体1, entity1, source, 实体, head entity, x name, "
        "start node, start, from, node1, e1, h, s, 起点, entity, start id",
        "relation": "predicate, 关系, 谓语, 谓词, rel, 属性, relationship, relation type, "
        "关系类型, 关系名称, edge, r, p, attribute, property, type",
        "tail": "object, 尾实体, 宾语, 客体, 实体2, entity2, target, 值, 属性值, tail entity, "
        "y name, end node, end, to, node2, e2, t, o, 终点, value, end id",
    }.items()
]
SUBJECT = Column(
    "head",
    ("name", "名称", "疾病名称", "疾病", "disease", "药品名称", "药品", "drug", "entity", "实体"),
    required=True,
)
NODE_NAME = Column("name", ("名称", "title", "display name", "node name", "label"), required=True)
SHAPE = Doubt(
    "graph",
    tr_noop("The graph's table has"),
    {"wide": tr_noop("a row for each entity, and a column for each relation")},
)
NESTING_FIELDS = ("spo_list", "triple_list", "triples", "spo", "relation_list")
NEO4J_ID = re.compile(r"\w*:(ID|START_ID|END_ID)(?:\((.*)\))?")
NOT_A_NAME = r"(?s).{101,}|.*。.*|\{.*\}|https?://.*"


def read_graph(path: Path, reading: Reading, is_data: Callable[[list[str]], bool]) -> pd.DataFrame:
    """`path` is a table, or a folder of Neo4j's tables of nodes and of relationships."""
    if path.is_dir():
        files = [TableFile(each, reading, ROLE) for each in tables_in(path).values()]
        if not (edges := [file for file in files if file.has(_edge_columns(file))]):
            raise FileError(path, None, tr("holds no table of triples."))
    else:
        edges = [TableFile(path, reading, ROLE)]
    found = pd.concat([_triples(file, is_data) for file in edges])
    return found[PARTS].drop_duplicates()


def _triples(file: TableFile, is_data: Callable[[list[str]], bool]) -> pd.DataFrame:
    header = file.header
    if {"_id", "_start", "_end", "_type"} <= {*header}:
        return _from_apoc_table(file)
    if unfolding := _unfolding(file):
        file.unfold(unfolding)
    columns = _edge_columns(file)
    if not file.has(columns) and _is_wide(file):
        return _from_wide(file.read([SUBJECT]))
    # Only three columns can be told apart by their places.
    is_narrow = any(len(list(filter(None, row))) == len(PARTS) for row in file.first_rows)
    table = file.read(columns, is_narrow, is_data)
    heads = table.rows["head"].head(1000)
    are_ids = any(NEO4J_ID.fullmatch(table.headers[end]) for end in ("head", "tail"))
    if are_ids or (len(heads) and heads.str.fullmatch(cells.CODE).all()):
        _name_nodes(table)
    rows = table.rows
    is_list = rows["tail"].str.startswith("[")
    if is_list.any() and (is_list := rows["tail"].str.match(lists.NESTED)).any():
        tails = rows["tail"].astype(object).mask(is_list, rows["tail"][is_list].map(lists.listed))
        rows = rows.assign(tail=tails).explode("tail").dropna(subset="tail").astype("str")
    return rows[PARTS]


def _edge_columns(file: TableFile) -> list[Column]:
    """Neo4j's headers may have a name before the colon, and a kind of node after it."""
    own = {found[1]: name for name in file.header if (found := NEO4J_ID.fullmatch(name))}
    if not {"START_ID", "END_ID"} <= own.keys():
        return TRIPLES
    head, relation, tail = TRIPLES
    return [
        Column(head.name, (own["START_ID"],), required=True),
        Column(relation.name, (":TYPE", *relation.headers), required=True),
        Column(tail.name, (own["END_ID"],), required=True),
    ]


def _is_wide(file: TableFile) -> bool:
    """Three columns with unknown names could as well be triples, so those wait for the user."""
    if any(key.startswith(f"{ROLE}.") and key != f"{ROLE}.head" for key in file.corrected):
        return False
    width = max(map(len, file.first_rows))
    has_lists = any(lists.written_list(cell) for row in file.first_rows for cell in row)
    could_be_triples = file.has(TRIPLES[1:2]) or (width == len(PARTS) and not has_lists)
    if file.has([SUBJECT]) and not could_be_triples and width > 1:
        return True
    if width > len(PARTS) or file.has([SUBJECT]):
        return bool(file.reading.answer(SHAPE))
    return SHAPE.key in file.reading.assumptions and bool(file.reading.answer(SHAPE))


def _from_wide(table: Table) -> pd.DataFrame:
    """A column's header is the relation, and each name in its cells a tail."""
    parts = [pd.DataFrame(columns=PARTS, dtype="str")]
    for column in list(table.extras):
        filled = table.rows[column][table.rows[column] != ""]
        is_prose = filled.str.fullmatch(NOT_A_NAME) & ~filled.str.startswith("[")
        if 2 * (is_prose | filled.str.fullmatch(cells.CODE)).sum() >= len(filled):
            table.drop([column], tr("sentences, numbers or codes, and no names"))
            continue
        tails = filled.map(partial(lists.listed, commas=True)).explode().dropna().astype("str")
        heads = table.rows["head"][tails.index].to_numpy()
        parts.append(
            pd.DataFrame({"head": heads, "relation": table.headers[column], "tail": tails})
        )
        table.read_as(column, tr("a relation"))
    table.reading.assume(
        tr(
            "{file} has a row for each “{subject}”. Its other headers are relations, and commas "
            "in its cells separate names.",
            file=table.path.name,
            subject=table.headers["head"],
        )
    )
    return pd.concat(parts).sort_index(kind="stable")


def _name_nodes(table: Table) -> None:
    """Replace ids by the names in the tables of nodes that lie beside the relationships."""
    names: dict[tuple[str | None, str], str] = {}
    for stem, path in tables_in(table.path.parent).items():
        try:
            file = TableFile(path, table.reading, "nodes")
        except FileError:
            continue
        own = [found for name in file.header if (found := NEO4J_ID.fullmatch(name))]
        key = next((found for found in own if found[1] == "ID"), None)
        if path == table.path or not (key or re.search("node|entit|节点|实体", stem)):
            continue
        # `name:ID` is both. `:LABEL` is a node's kind, and no name.
        typed = tuple(name for name in file.header if name.lower().startswith("name:"))
        called = tuple(h for h in NODE_NAME.headers if not (key and h == "label"))
        ids = Column("id", (key[0],) if key else ("node id", "entity id", "编号"), required=True)
        nodes = file.read([ids, Column("name", (*typed, *called), required=not key)]).rows
        shown = nodes.get("name", nodes["id"])
        names |= {(key and key[2], at): name for at, name in zip(nodes["id"], shown, strict=True)}
    for end in ("head", "tail"):
        kind = (found := NEO4J_ID.fullmatch(table.headers[end])) and found[2]
        known = {at: name for (own, at), name in names.items() if own == kind and name}
        named = table.rows[end].map(known).astype("str").fillna(table.rows[end])
        is_code = named.str.fullmatch(cells.CODE)
        if not known and end == "head" and is_code.all() and end not in table.chosen:
            cause = tr("“{}” is an id, and the model needs the names that texts use.")
            advice = tr(
                "Put a table nodes.csv with the columns id and name beside it, or name other "
                "columns: --column graph.head=HEADER --column graph.tail=HEADER."
            )
            table.misfit(end, is_code, cause, advice)
        if known:
            table.reject(~table.rows[end].isin(known), tr("no node has the id “{}”."), end)
        table.rows[end] = named


def _from_apoc_table(file: TableFile) -> pd.DataFrame:
    """`apoc.export.csv` writes the nodes and then the relationships into one table."""
    own = [Column(name, required=True, may_be_empty=True) for name in ("_id", "_start", "_end")]
    name = Column("name", NODE_NAME.headers, required=True, may_be_empty=True)
    table = file.read([*own, Column("_type", required=True, may_be_empty=True), name])
    nodes = table.rows[(table.rows["_start"] == "") & (table.rows["name"] != "")]
    names = dict(zip(nodes["_id"], nodes["name"], strict=True))
    table.rows = table.rows[table.rows["_start"] != ""]
    for end in ("_start", "_end"):
        table.reject(~table.rows[end].isin(names), tr("no node has the id “{}”."), end)
    rows = table.rows
    found = rows["_start"].map(names), rows["_type"], rows["_end"].map(names)
    return pd.DataFrame(dict(zip(PARTS, found, strict=True)), dtype="str")


def _unfolding(file: TableFile) -> Unfolding | None:
    header, first = file.header, next(iter(file.first_records), {})
    if field := next((name for name in NESTING_FIELDS if name in header), None):
        return Unfolding(tr_noop("nested triples"), [field], partial(_nested, field))
    if first.get("type") in ("node", "relationship") and "start" in header:
        own = "type", "id", "properties", "label", "start", "end"
        return Unfolding("Neo4j", own, partial(_apoc_record, {}))
    if paths := [name for name, cell in first.items() if '"segments"' in cell]:
        return Unfolding("Neo4j", paths, partial(_path, paths[0]))
    if sum('"properties"' in cell for cell in first.values()) == len(PARTS):
        return Unfolding("Neo4j", header, _returned)
    if edges := next((name for name in ("links", "edges") if {name, "nodes"} <= {*header}), None):
        return Unfolding(tr_noop("nested triples"), ["nodes", edges], partial(_node_link, edges))
    return None


def _nested(field: str, record: Record) -> Iterator[Record]:
    if not record.get(field):
        raise Unusable(tr("it has no triple"))
    for triple in record[field]:
        if isinstance(triple, list):
            yield dict(zip(PARTS, triple, strict=True))
        else:
            yield {k: v["@value"] if isinstance(v, dict) else v for k, v in triple.items()}


def _name(node: Record) -> str:
    fields = node.get("properties", node)
    return fields[next((k for k in ("name", *NODE_NAME.headers) if k in fields), "name")]


def _apoc_record(names: dict[str, str], record: Record) -> Iterator[Record]:
    """Nodes come first, and a relationship need not repeat their properties."""
    if record["type"] == "node":
        names[str(record["id"])] = _name(record)
        return
    head, tail = (names.get(str(record[e]["id"])) or _name(record[e]) for e in ("start", "end"))
    yield {"head": head, "relation": record["label"], "tail": tail}


def _path(field: str, record: Record) -> Iterator[Record]:
    for step in record[field]["segments"]:
        yield _directed(step["start"], step["relationship"], step["end"])


def _returned(record: Record) -> Iterator[Record]:
    """What Neo4j Browser saves of `RETURN n, r, m`."""
    [edge] = (each for each in record.values() if "type" in each)
    one, other = (each for each in record.values() if each is not edge)
    yield _directed(one, edge, other)


def _directed(one: Record, edge: Record, other: Record) -> Record:
    """A query may have walked the relationship backwards."""
    if "start" in edge and edge["start"] == other.get("identity") != one.get("identity"):
        one, other = other, one
    return {"head": _name(one), "relation": edge["type"], "tail": _name(other)}


def _node_link(field: str, record: Record) -> Iterator[Record]:
    names = {node["id"]: node.get("name", node["id"]) for node in record["nodes"]}
    for edge in record[field]:
        relation = edge.get("relation") or edge.get("type") or edge["label"]
        yield {"head": names[edge["source"]], "relation": relation, "tail": names[edge["target"]]}
