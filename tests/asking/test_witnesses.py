"""With a judge, the answers prove how many states a flat machine needs."""

import json
import random
from dataclasses import replace
from itertools import pairwise, product

import pytest
from judges import Truthful, steps
from support import library, paying

import rmlearn
from rmlearn import Trace
from rmlearn.analysis.witness_check import gap_in
from rmlearn.asking.inquiry import subject_of
from rmlearn.asking.proving.prover import Prover, Refuted
from rmlearn.asking.record import Record
from rmlearn.cli.reports import fit_report, verify_report
from rmlearn.learn.budget import Clock, Stopped
from rmlearn.model.leniency import STRICT, Leniency

CHAIN = library(task="u0 u1 a; u1 u2 b; u2 accept c")


def chain_of(events):
    names = [*(f"u{state}" for state in range(len(events))), "accept"]
    return library(task="; ".join(f"{a} {b} {event}" for (a, b), event in zip(pairwise(names), events, strict=True)))


def proved(machines, judge, *recordings, leniency=STRICT):
    """The witness alone, without the rest of the loop. All that it says must have been played."""
    fit = rmlearn.Fit("size", 0, 0, "all", (), (), leniency=leniency)
    machines = replace(machines, machines={**machines.machines, "task": replace(machines.machines["task"], fit=fit)})
    record = Record([each if isinstance(each, Trace) else judge.play(steps(each)) for each in recordings])

    def ask(question):
        if record.was_asked(question.labels):
            return None
        answer = judge(question)
        record.add(replace(answer or Trace([], "incomplete"), asked=True), question.labels)
        return answer

    witness = Prover(subject_of(machines, "task", record), record, ask, Clock()).witness()
    machines.machines["task"] = replace(machines.machines["task"], fit=replace(fit, witness=witness))
    check = rmlearn.verify(rmlearn.from_json(rmlearn.to_json(machines)), record.traces).tasks["task"].witness
    assert (check.fault, check.is_backed) == (None, True)
    return witness


def test_fit_proves_the_fewest_states_and_the_next_run_asks_nothing(tmp_path, capsys):
    truth, answers = chain_of("abcabbaca"), tmp_path / "answers.jsonl"
    traces, options = [Truthful(truth).play(steps("a b c a b b a c a"))], {"minimize": "states", "answers": answers}
    result = rmlearn.fit(traces, ask=Truthful(truth), jobs=1, **options)
    fit = result.library.machines["task"].fit
    assert (fit.witness.states, fit.lower_bound, fit.proved, result.tasks["task"].lower_bound) == (10, 10, True, 10)
    again = rmlearn.fit(traces, ask=Truthful(truth), jobs=1, **options)
    assert (again.asking.questions, again.library.machines["task"].fit.witness) == (0, fit.witness)
    fit_report.show(result, with_machines=False, with_holdout=False)
    verify_report.show(verification := rmlearn.verify(result.library, [*traces, *rmlearn.read_traces(answers)]))
    said = capsys.readouterr().out
    assert "needs 10 states, so this one has the fewest" in said
    assert "the witness holds: a flat machine needs 10 states. That rests on these traces." in said
    assert json.loads(json.dumps(verify_report.document(verification)))["tasks"]["task"]["witness"]["backed"]
    refitted = rmlearn.fit(traces, start=result.library, jobs=1, diagnose=False)
    assert refitted.library.machines["task"].fit.witness is None


def test_a_long_chain_takes_a_few_questions_for_each_state():
    events = random.Random(0).choices("abcdefgh", k=100)
    witness = proved(truth := chain_of(events), judge := Truthful(truth), " ".join(events))
    assert witness.states == 101
    assert len(judge.asked) < 7 * 100


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_is_the_number_of_behaviours_of_a_random_table(seed):
    rng, names = random.Random(seed), [f"u{state}" for state in range(5)]
    targets = [*names, *names, "accept", "reject"]
    truth = library(task="; ".join(f"{at} {rng.choice(targets)} {when}" for at in names for when in ("a&!b", "b")))
    judge, words = Truthful(truth), [steps(" ".join(word)) for word in product("ab", repeat=5)]
    played = [judge.play(word[:length]) for word in words[::2] for length in range(5)]
    prefixes = {each.labels for each in played if each.outcome == "incomplete"}
    after = [[(judge.play([*prefix, *word]), len(prefix)) for word in words] for prefix in prefixes]
    behaviours = {tuple((each.outcome, len(each.labels) - skipped) for each, skipped in row) for row in after}
    ended = {each.outcome: each for row in after for each, _ in row if each.outcome != "incomplete"}
    assert proved(truth, judge, "a", "b", *ended.values()).states == len(behaviours) + len(ended)


def test_a_hierarchy_gets_the_bound_of_its_flat_form_and_no_claim_of_its_own():
    truth = library(plank="u0 u1 tree; u1 accept saw", box="u0 u1 true plank; u1 u2 true plank; u2 accept nail")
    judge = Truthful(truth)
    traces = [judge.play(steps("nail tree saw"), "plank"), judge.play(steps("tree saw tree saw nail"), "box")]
    result = rmlearn.fit(traces, ask=judge, jobs=1, minimize="states")
    box = fit_report.document(result, None, 0)["tasks"]["box"]
    assert (box["calls"], box["witness"]["states"], box["witness"]["proved"]) == (("plank",), 6, False)
    assert box["lower_bound"] <= box["states"] < 6


def test_rewards_tell_states_apart_unless_one_amount_could_pay_both():
    truth = paying("u0 u1 a; u1 u2 a; u2 u0 a", [0, 0, 1])
    assert proved(truth, Truthful(truth, paid=True), "a").states == 3
    assert proved(truth, Truthful(truth, paid=True), "a", leniency=Leniency(reward_tolerance=0.5)).states == 1


def test_at_a_fixed_horizon_the_step_of_the_ending_is_not_used():
    class ToTheEnd(Truthful):
        def play(self, labels, task=None):
            return Trace(labels, super().play(labels).outcome)

    truth, leniency = chain_of("aaab"), Leniency(fixed_horizon=True)
    witness = proved(truth, ToTheEnd(truth), "a a a b a", leniency=leniency)
    assert (witness.states, gap_in(witness, leniency)) == (5, None)


def test_a_judge_that_adds_empty_steps_proves_it_for_machines_that_ignore_them():
    truth = chain_of("abab")
    judge = Truthful(truth, world=lambda labels: [step for label in labels for step in (frozenset(), label)])
    witness = proved(truth, judge, "a b a b")
    assert (witness.states, witness.machine_class) == (5, "ignores-empty-steps")


def test_a_judge_that_adds_steps_of_its_own_is_taken_at_what_it_played():
    def with_walking(labels):
        return [step for label in labels for step in (frozenset(["walk"]), label)]

    witness = proved(CHAIN, Truthful(CHAIN, world=with_walking), "walk a walk b walk c")
    assert (witness.states, witness.machine_class) == (4, "all")


def test_episodes_that_cannot_happen_prove_nothing():
    def in_order(labels):
        return labels if list(labels) == steps("a b c")[: len(labels)] else None

    assert proved(CHAIN, Truthful(CHAIN, world=in_order), "a b c").states == 2


def test_where_the_shortest_ways_cannot_happen_recorded_ones_serve():
    def after_a_start(labels):
        return labels if labels[0] == {"go"} else None

    assert proved(CHAIN, Truthful(CHAIN, world=after_a_start), "go a b c").states == 4


def test_an_answer_that_surprises_ends_the_proof():
    with pytest.raises(Refuted):
        proved(CHAIN, Truthful(library(task="u0 accept c")), "a b c")


def test_with_noise_nothing_is_claimed():
    judge = Truthful(CHAIN)
    result = rmlearn.fit([judge.play(steps("a b c"))], ask=judge, noise=0.01, minimize="size", jobs=1)
    assert result.library.machines["task"].fit.witness is None


def test_a_machine_that_is_still_in_question_when_the_time_is_up_gets_its_witness(monkeypatch):
    def stop(_):
        raise Stopped

    monkeypatch.setattr("rmlearn.asking.loop.Loop._pursue", stop)
    judge = Truthful(CHAIN)
    recordings = ("a b c", "b c a c b", "a c b a", "b a b b c", "c c b b a a c c b b a c", "b c", "a c", "a a c")
    result = rmlearn.fit([judge.play(steps(each)) for each in recordings], ask=judge, minimize="size", jobs=1)
    assert (result.library.machines["task"].fit.witness.states, result.timed_out) == (4, True)
