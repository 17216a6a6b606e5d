"""Definitions over relations: their text, their meaning and their Python."""

import pickle
import random
from itertools import product

import pytest

from rmlearn.model.definitions import RawStep
from rmlearn.model.definitions.relations import Argument, Atom, Conjunction
from rmlearn.model.errors import InputError

OBJECTS = ["a", "X", '$5 & "b"\n']
ARITIES = {"at": 1, "some hot": 1, "on": 2, "gave": 3}
ARGUMENTS = [Argument("variable", name) for name in "ABAB"] + [Argument("parameter", "my key")]
ARGUMENTS += [Argument("constant", name) for name in OBJECTS]


def random_conjunction(rng):
    while True:
        relations = rng.choices(list(ARITIES), k=rng.randint(1, 3))
        atoms = [Atom(name, tuple(rng.choices(ARGUMENTS, k=ARITIES[name])), rng.random() < 0.3) for name in relations]
        if {each for atom in atoms for each in atom.variables} == {
            each for atom in atoms if not atom.negated for each in atom.variables
        }:
            return Conjunction.of(atoms)


def holds_by_trying_every_binding(conjunction, step):
    variables = list({each for atom in conjunction.atoms for each in atom.variables})
    for objects in product(OBJECTS, repeat=len(variables)):
        value = dict(zip(variables, objects, strict=True)) | {Argument("parameter", "my key"): step.params["my key"]}
        if all(
            (tuple(value.get(each, each.name) for each in atom.arguments) in step.facts[atom.relation]) != atom.negated
            for atom in conjunction.atoms
        ):
            return True
    return False


def test_the_join_the_python_and_the_file_agree_with_trying_every_binding():
    rng, answers = random.Random(0), set()
    for _ in range(300):
        conjunction = random_conjunction(rng)
        facts = {
            name: {objects for objects in product(OBJECTS, repeat=arity) if rng.random() < 0.4}
            for name, arity in ARITIES.items()
        }
        step = RawStep(frozenset(), facts, {}, {"my key": rng.choice(OBJECTS)})
        answers.add(expected := holds_by_trying_every_binding(conjunction, step))
        assert conjunction.holds(step) == eval(conjunction.python(), step._asdict()) == expected, conjunction.name
        assert Conjunction.from_document(conjunction.name, conjunction.to_document()) == conjunction
        assert pickle.loads(pickle.dumps(conjunction)) == conjunction
        assert conjunction.name.isprintable()
    assert answers == {True, False}


@pytest.mark.parametrize(
    "text",
    ["open($first)", "some X: at(X) & dest(X)", "some X Y: wanted(X,Y) & !on(X,Y)", 'some P: at(P) & near(P,X,"P")'],
)
def test_a_name_is_the_text_as_people_write_it(text):
    assert Conjunction.parse(text).name == text


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("bell", "is written like"),
        ("at(a) &", "is written like"),
        ('at("\\x")', "is written like"),
        ("some X: !at(X)", "not negated"),
        ("some X: at(X) & at(X,X)", "two arities"),
        (" & ".join(["at(a)"] * 9), "1 to 8 atoms"),
        ("some A B C D: at(A) & at(B) & at(C) & at(D)", "more than 3 atoms"),
    ],
)
def test_what_is_wrong_or_too_large_is_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        Conjunction.parse(text)


def test_a_join_stops_at_its_first_row():
    facts = {relation: {(f"{relation}{n}",) for n in range(2000)} for relation in ("truck", "parcel", "depot")}
    unsent = Conjunction.parse("some X Y Z: truck(X) & parcel(Y) & depot(Z) & !sent(X,Y,Z)")
    assert unsent.holds(RawStep(frozenset(), facts, {}, {}))
