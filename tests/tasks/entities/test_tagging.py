from core.multiexpan.tagging import Member, Tagger


def test_a_text_is_tagged_with_the_classes_as_they_stand(drugs):
    def tags(text="No aspirin with Warfarin, or with naproxen."):
        return [(span["text"], span["classes"]) for span in drugs.tagger().spans(text)]

    assert tags() == []
    drugs.classes.create("drugs", ["naproxen"])
    drugs.classes.create("thinners", ["warfarin", "aspirin"], parent="drugs")
    drugs.judge("thinners", "aspirin", "hard_negative")
    assert tags() == [("Warfarin", ["thinners", "drugs"]), ("naproxen", ["drugs"])]
    drugs.merge_entities("aspirin", into="naproxen")
    drugs.classes.archive("thinners")
    assert tags() == [("aspirin", ["drugs"]), ("naproxen", ["drugs"])]


def test_a_term_is_found_before_its_dose_and_across_a_line_break():
    names = ["维生素K", "aspirin", "heart failure", "heart", "CD"]
    tagger = Tagger(Member(name, name, [], ("any",)) for name in names)
    text = "😀维生素K10mg，aspirin100 mg for heart\nfailure. CD4 and aspirin2 are others."
    found = [span["text"] for span in tagger.spans(text)]
    assert found == ["维生素K", "aspirin", "heart\nfailure"]
