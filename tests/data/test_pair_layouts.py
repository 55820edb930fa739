"""Pairs, graphs and synonyms, as other tools and published sets write them."""

import json

import pytest

from core.formats.reading import BadRows, NeedsChoice
from tests.data.files import write_files
from tests.data.readers import json_lines, label_studio, read

Q, A, OTHER = "感冒吃什么", "多喝粥", "查血压"
PAIRS = f"question,answer,label\n{Q},{A},1\n{Q},{OTHER},0"
TRIPLES = [("感冒", "症状", "咳嗽"), ("感冒", "症状", "流涕")]
NODES = {"1": "感冒", "2": "咳嗽", "3": "流涕"}


@pytest.fixture
def pairs(tmp_path):
    return lambda name, text, **choices: read(
        "qa", write_files(tmp_path, {name: text}) / name, **choices
    )


@pytest.fixture
def beside(tmp_path):
    """Reads the first of the files as the option `role`, and gives that table and the notes."""

    def beside(role, files, **choices):
        write_files(tmp_path, {"pairs.csv": PAIRS} | files)
        result = read(
            "qa", tmp_path / "pairs.csv", **{role: tmp_path / next(iter(files))}, **choices
        )
        return result.table(role)

    return beside


@pytest.mark.parametrize(
    "record",
    [
        {"conversations": [{"from": "human", "value": Q}, {"from": "gpt", "value": A}]},
        {
            "messages": [
                {"role": r, "content": c}
                for r, c in [("system", "…"), ("user", Q), ("assistant", A)]
            ]
        },
        {"conversation": [{"human": Q, "assistant": A}]},
        {"data": [f"问：{Q}\n", f"答：{A}"]},
        {"questions": [[Q]], "answers": [A]},
        {"instruction": Q, "input": "", "output": A},
    ],
)
def test_a_conversation_is_a_pair_that_matches(pairs, record):
    assert pairs("a.jsonl", json_lines(record)).pairs == [(Q, A, "match")]


def test_a_conversations_turns_share_a_split_and_its_faults_have_their_lines(pairs):
    turns = [
        {"from": who, "value": text} for who, text in zip(["human", "gpt"] * 2, "abcd", strict=True)
    ]
    records = {"id": 7, "messages": turns}, {"messages": turns[:1]}, {"messages": [5]}
    result = pairs("a.jsonl", json_lines(*records), skip=True, assume={"pairs": "unlabelled"})
    assert result.column("question", "answer") == {"7-1": ("a", "b"), "7-2": ("c", "d")}
    assert len({*result.column("group").values()}) == 1
    assert result.left_out("rows") == {
        "2": "no question in it has an answer",
        "3": "listed among the problems",
    }


def test_a_list_is_no_text(pairs):
    assert pairs("a.jsonl", json_lines({"question": Q, "answer": [A]})).pairs == [(Q, A, None)]
    with pytest.raises(BadRows, match=r"line 2: the answer .* is a list or an object"):
        pairs(
            "a.jsonl",
            json_lines({"question": Q, "answer": "[1]"}, {"question": Q, "answer": [A, OTHER]}),
        )


def test_a_label_column_that_holds_no_labels_gets_advice_that_works(pairs):
    text = f"question,answer,标签\n{Q},{A},内科"
    with pytest.raises(NeedsChoice, match=r"--column '?department=标签.*--column label="):
        pairs("a.csv", text)
    assert [
        *pairs("a.csv", text, columns={"department": "标签"}).column("department").values()
    ] == ["内科"]
    assert pairs("a.csv", text, columns={"label": ""}).pairs == [(Q, A, None)]


def test_label_studio_json_and_csv_give_the_same_votes(pairs):
    yes, no = [{"choices": ["Relevant"]}], [{"choices": ["Irrelevant"]}]
    export = label_studio(
        ({"question": Q, "answer": A}, {"ann": yes, "bo": no, "cy": None}),
        ({"question": Q, "answer": OTHER}, {}),
    )
    rows = [f"1,{Q},{A},1,ann,Relevant", f"1,{Q},{A},2,bo,Irrelevant", f"2,{Q},{OTHER},,,"]
    table = "\n".join(["id,question,answer,annotation_id,annotator,verdict", *rows])
    for result in (pairs("a.json", export), pairs("a.csv", table)):
        assert result.votes == {("1", "match", "ann"): "match", ("1", "match", "bo"): "no_match"}
        assert result.pairs == [(Q, A, None), (Q, OTHER, None)]


def test_prodigy(pairs):
    def record(text, answer, person, **more):
        return {
            "meta": {"question": Q},
            "text": text,
            "answer": answer,
            "_annotator_id": person,
        } | more

    records = (
        record(A, "accept", "ann"),
        record(OTHER, "accept", "bo", label="NO_MATCH"),
        record("?", "ignore", "bo"),
    )
    assert pairs("a.jsonl", json_lines(*records)).pairs == [(Q, A, "match"), (Q, OTHER, "no_match")]
    votes = pairs("a.jsonl", json_lines(records[0], record(A, "reject", "bo"))).votes
    assert [(key[2], value) for key, value in votes.items()] == [
        ("ann", "match"),
        ("bo", "no_match"),
    ]


def test_doccano_has_a_file_for_each_annotator(tmp_path):
    for person, label in [("ann", "match"), ("bo", "no_match")]:
        record = {"id": 4, "question": Q, "text": A, "label": [label]}
        write_files(
            tmp_path, {f"{person}.jsonl": json_lines(record), "info.json": '{"version": 1}'}
        )
    with pytest.raises(NeedsChoice, match="--assume tables=annotators"):
        read("qa", tmp_path)
    result = read("qa", tmp_path, assume={"tables": "annotators"})
    assert result.votes == {("4", "match", "ann"): "match", ("4", "match", "bo"): "no_match"}
    assert [*result.left_out()] == ["info.json"]


def test_a_json_array_in_a_folder_on_one_line_or_wrapped(tmp_path):
    rows = [{"id": 1, "question": Q, "answer": A}, {"id": 1, "question": Q, "answer": OTHER}]
    for document in (json.dumps(rows), json.dumps({"data": rows}, indent=1)):
        with pytest.raises(BadRows, match="line 2: the id “1” is already used"):
            read("qa", write_files(tmp_path, {"set.json": document}))


def node(key):
    return {"identity": int(key), "id": key, "properties": {"name": NODES[key]}}


GRAPHS = {
    "other headers": {"g.csv": "实体,属性,值\n感冒,症状,咳嗽\n感冒,症状,流涕"},
    "no header": {"g.csv": "感冒,症状,咳嗽\n感冒,症状,流涕"},
    "a list of tails": {"g.jsonl": json_lines({"h": "感冒", "r": "症状", "t": ["咳嗽", "流涕"]})},
    "wide": {"g.csv": 'id,疾病,简介,症状\n1,感冒,一种常见病。,"咳嗽,流涕"'},
    "wide, with lists": {
        "g.json": json_lines({"_id": {"$oid": "5b"}, "name": "感冒", "症状": ["咳嗽", "流涕"]})
    },
    "nested": {
        "g.jsonl": json_lines(
            *(
                {"spo_list": [{"subject": h, "predicate": r, "object": {"@value": t}}]}
                for h, r, t in TRIPLES
            )
        )
    },
    "nodes and links": {
        "g.json": json.dumps(
            {
                "nodes": [{"id": key, "name": name} for key, name in NODES.items()],
                "links": [{"source": "1", "target": key, "relation": "症状"} for key in "23"],
            }
        )
    },
    "neo4j-admin": {
        "rels.csv": ":START_ID(D),:END_ID(S),:TYPE\n1,1,症状\n1,2,症状",
        "d.csv": "did:ID(D),name,:LABEL\n1,感冒,Disease",
        "s.csv": "sid:ID(S),name:string,:LABEL\n1,咳嗽,Symptom\n2,流涕,Symptom",
    },
    "ids and nodes": {
        "edges.csv": "source,type,target\n1,症状,2\n1,症状,3",
        "nodes.csv": "id,name\n1,感冒\n2,咳嗽\n3,流涕",
    },
    "APOC's table": {
        "g.csv": "_id,_labels,name,_start,_end,_type\n1,:D,感冒,,,\n2,:S,咳嗽,,,\n3,:S,流涕,,,\n"
        ",,,1,2,症状\n,,,1,3,症状"
    },
    "APOC's JSON": {
        "g.json": json_lines(
            *({"type": "node"} | node(key) for key in NODES),
            *(
                {"type": "relationship", "label": "症状", "start": {"id": "1"}, "end": {"id": k}}
                for k in "23"
            ),
        )
    },
    "Neo4j Browser": {
        "g.json": json.dumps(
            [
                {"n": node(k), "r": {"type": "症状", "start": 1, "properties": {}}, "m": node("1")}
                for k in "23"
            ]
        )
    },
}


@pytest.mark.parametrize("form", GRAPHS)
def test_a_graph_in_any_form_is_the_same_triples(beside, form):
    assert beside("graph", GRAPHS[form]) == TRIPLES


def test_an_unknown_header_is_no_triple_and_the_advice_works(beside):
    files = {"g.csv": "甲,乙,丙\n胃炎,症状,腹痛"}
    with pytest.raises(
        NeedsChoice, match=r"graph.head=HEADER .*graph.tail=.*--assume graph.header=none"
    ):
        beside("graph", files)
    columns = {"graph.head": "甲", "graph.relation": "乙", "graph.tail": "丙"}
    assert beside("graph", files, columns=columns) == [("胃炎", "症状", "腹痛")]
    assert len(beside("graph", files, assume={"graph.header": "none"})) == 2
    three = {"g.csv": "疾病,症状,科室\n胃炎,腹痛,内科"}
    with pytest.raises(NeedsChoice, match="--assume graph=wide"):
        beside("graph", three)
    assert beside("graph", three, assume={"graph": "wide"})[1] == ("胃炎", "科室", "内科")
    with pytest.raises(NeedsChoice, match="“1” is an id"):
        beside("graph", {"g.csv": "head,relation,tail\n1,症状,2"})


@pytest.mark.parametrize(
    "files",
    [
        {"s.csv": "标准词,同义词\n感冒,伤风，着凉"},
        {"s.csv": "name,alias1,alias2\n感冒,伤风,着凉"},
        {"s.txt": "伤风\t感冒\n着凉\t感冒"},
        {"s.txt": "感冒\t伤风\n感冒\t着凉"},
        {"s.txt": "感冒\t伤风、着凉"},
        {"s.csv": "感冒,伤风,着凉"},
        {"s.jsonl": json_lines({"name": "感冒", "aliases": ["伤风", "着凉"]})},
    ],
)
def test_synonyms_in_either_order(beside, files):
    assert beside("aliases", files) == [("伤风", "感冒"), ("着凉", "感冒")]


def test_the_graph_tells_which_synonym_is_the_standard_name(tmp_path):
    write_files(
        tmp_path, {"pairs.csv": PAIRS, "g.spo": "感冒\t宜吃\t粥", "synonyms.txt": "感冒\t伤风"}
    )
    assert read("qa", tmp_path).table("aliases") == [("伤风", "感冒")]
    assert read("qa", tmp_path, assume={"synonyms": "alias-first"}).table("aliases") == [
        ("感冒", "伤风")
    ]
