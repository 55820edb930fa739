"""The English rules that read reports, against Open-i's own codes for 3,851 reports.

    python -m benchmarks.report_reading [tuning]

The rules were written with the even study numbers in view, and the odd ones are scored. Open-i's
coders have no code for a doubt, and code most hedged findings, so both readings are given.
"""

import sys

import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.common import report
from core.medst import reports
from core.medst.questions import ABSENT, PRESENT
from tests.support import real_data

CODES = {
    "atelectasis": "Pulmonary Atelectasis",
    "cardiomegaly": "Cardiomegaly|Cardiac Shadow/[^;]*enlarged",
    "consolidation": "Consolidation",
    "edema": "Pulmonary Edema",
    "effusion": "Pleural Effusion",
    "emphysema": "(?<!Subcutaneous )Emphysema",
    "fibrosis": "(?<!Cystic )Fibrosis",
    "fracture": "Fractures",
    "hernia": "Hernia",
    "infiltration": "Infiltrate",
    "mass": "Mass",
    "nodule": "Nodule",
    "opacity": "Opacity",
    "pleural thickening": "Thickening/pleura",
    "pneumonia": "Pneumonia",
    "pneumothorax": "[Pp]neumothorax",
}


def studies(tuning):
    table = pd.read_csv(real_data("xray/openi/all_reports_text_only.csv")).fillna("")
    table["text"] = (table["impression"] + " " + table["findings"]).str.strip()
    coded = (table["text"] != "") & (table["MeSH"] != "No Indexing")
    return table[coded & (table["uid"] % 2 != tuning)]


def main(tuning=False):
    table = studies(bool(tuning))
    truth = pd.DataFrame({name: table["MeSH"].str.contains(code) for name, code in CODES.items()})
    read = pd.DataFrame(map(reports.findings_in, table["text"]))[list(CODES)].fillna(ABSENT)
    named = [{each.finding for each in reports.mentions(text)} for text in table["text"]]
    systems = {
        "present": read == PRESENT,
        "present or uncertain": read != ABSENT,
        "baseline: named at all": [[name in own for name in CODES] for own in named],
    }
    results = {"reports": len(table), "coded findings": int(truth.to_numpy().sum())}
    for system, said in systems.items():
        scores = precision_recall_fscore_support(truth, said, average="micro")[:3]
        results[system] = {n: round(s, 3) for n, s in zip(("precision", "recall", "F1"), scores)}  # noqa: B905
    report(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
