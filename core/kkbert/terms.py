"""The medical terms of one text, which are the `compact` profile's keywords.

A word is a term if the graph has it, or if it holds a character that Chinese uses mainly for the
body, its diseases or their treatment. So terms are found without a graph too.
"""

import re
from collections.abc import Container, Sequence

from core.kkbert.segmenter import STOP_WORDS, Word

BODY = (
    "肝胆脾胃肠肺肾胰脑髓骨筋肌腱肤脉血尿痰涕汗脓淋腺膜胱膀肛胸腹腰颈椎脊肩肘腕膝踝臂腿脚趾臀"
    "肋颅眼睑瞳耳鼻咽喉嗓舌唇齿牙龈腮颌乳卵睾胎孕娠胚脐肚肢窦腔胞"
)
DISORDERS = (
    "炎癌瘤症病痛疼痒肿疹疮癣痘疣疱痔瘘疝痫癫痉挛瘫痪痴痹痿疸疡溃糜瘀淤栓梗咳嗽喘哮呕吐泻痢"
    "晕眩悸胀斑痣疤痕痤癜疽痈疟瘟菌毒虫畸"
)
REMEDIES = "药剂丸苗灸酶胺唑嗪啶酮醇苷钠钾钙霉疗"
COMPOUNDS = (
    "感冒|发[烧热]|[感传]染|过敏|失眠|便秘|[大小]便|[月神闭]经|关节|子宫|阴[道茎]|恶心|抽搐|[大小]三阳|"
    "手术|输液|抗生素|激素|彩超"
)
_MEDICAL = re.compile(f"[{BODY}{DISORDERS}{REMEDIES}]|{COMPOUNDS}")
_ABBREVIATION = re.compile("[a-z]{2,5}")
_UNITS = frozenset(["mg", "ml", "kg", "cm", "mm", "mmol", "umol", "iu", "mmhg"])
# Nearly every consultation has these, so they say nothing of what this one is about.
_GENERAL = (
    "病 症 药 疗 疾病 症状 病症 病因 病情 病史 病例 发病 患病 得病 生病 看病 治病 此病 本病 该病 "
    "毛病 病患 病者 病友 病程 病变 对症 治疗 医疗 疗效 疗法 疗程 诊疗 药物 药品 用药 吃药 服药 "
    "药店 药效 剂量 痛苦 检查 诊断 饮食 休息 正常 其他 运动 观察 行为 主要症状 对症治疗"
)
GENERAL = frozenset(_GENERAL.split())


def medical_terms(words: Sequence[Word], dictionary: Container[str]) -> list[str]:
    """The distinct terms among a folded text's words, in the text's order.

    A medical character that the segmenter left alone joins the term before it, as in 胃 + 疼.
    """
    terms: list[str] = []
    end = -1
    for word in words:
        if not _is_term(word, dictionary):
            continue
        if word.start == end and 1 in (len(word.text), len(terms[-1])):
            terms[-1] += word.text
        else:
            terms.append(word.text.rstrip("给了着") or word.text)
        end = word.end if terms[-1].endswith(word.text) else -1
    return list(dict.fromkeys(terms))


def _is_term(word: Word, dictionary: Container[str]) -> bool:
    text = word.text
    if text in GENERAL or text in STOP_WORDS or not text[-1].isalnum():
        return False
    if _ABBREVIATION.fullmatch(text):
        return text not in _UNITS
    return bool(_MEDICAL.search(text)) or (len(text) > 1 and text in dictionary)
