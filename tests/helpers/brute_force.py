"""Every list of rules over two propositions up to a size, and its run on a trace. Shares nothing with the learner."""

from functools import cache
from itertools import product

LABELS = [frozenset(), frozenset("a"), frozenset("b"), frozenset("ab")]
TRUTHS = {label: {(name, name in label) for name in "ab"} for label in LABELS}
GUARDS = [{name: v for name, v in zip("ab", values, strict=True) if v is not None}
          for values in product([None, True, False], repeat=2)]  # fmt: skip

# The one callee: a, then b. From the start, b without a is a dead end.
CALLEE = "u0 u1 a; u0 reject b&!a; u1 accept b"


def holds(guard, label):
    return guard.items() <= TRUTHS[label]


# The labels on which each guard holds.
REACH = [(guard, frozenset(label for label in LABELS if holds(guard, label))) for guard in GUARDS]


def rule_lists(budget, calls, ignores_empty_steps, source=-1, states=1, taken=frozenset(), everywhere=frozenset()):
    """Grouped by source, which is -1 for every state. States are numbered as they are first targeted.

    No smallest machine has a rule that never applies, so there is none whose labels earlier rules have all `taken`.
    """
    yield ()
    for src, (guard, labels), call in product(range(source, states), REACH, [False, True] if calls else [False]):
        cost, before = 1 + len(guard), taken if src == source else everywhere
        after = before | (labels - {LABELS[0]} if call else labels)
        if cost > budget or after == before or (ignores_empty_steps and not call and not any(guard.values())):
            continue
        for target in ["stay", "goal", "dead-end", *range(states + 1)]:
            if not (call and (src == -1 or target == "stay")):
                so_far = src, states + (target == states), after, after if src == -1 else everywhere
                for rest in rule_lists(budget - cost, calls, ignores_empty_steps, *so_far):
                    yield ((src, guard, call, target), *rest)


@cache
def smallest_tables(budget, calls, ignores_empty_steps):
    """Each behaviour, as the action of each state on each label, with the size of its smallest spelling."""
    sizes = {}
    for rules in rule_lists(budget, calls, ignores_empty_steps):
        states = 1 + max([0, *(target for *_, target in rules if isinstance(target, int))])
        table = tuple(tuple(action(rules, state, label) for label in LABELS) for state in range(states))
        sizes[table] = min(sizes.get(table, budget), sum(1 + len(guard) for _, guard, _, _ in rules))
    return sorted(sizes.items(), key=lambda item: item[1])


def action(rules, state, label):
    for source, guard, call, target in rules:
        if source in (-1, state) and holds(guard, label) and (label or not call):
            return call, state if target == "stay" else target
    return False, state


def judge(table, labels):
    """The outcome, and the number of steps read."""
    state, in_call = 0, False
    for count, label in enumerate(labels, 1):
        if in_call:
            in_call = "b" not in label
        else:
            in_call, state = table[state][LABELS.index(label)]
            if in_call and "a" not in label:
                return "dead-end", count
        if not in_call and isinstance(state, str):
            return state, count
    return "incomplete", len(labels)


def completes_its_calls(table, traces):
    """Whether some trace takes the callee to its goal for each source and target between which the table calls."""
    entries = (
        (state, entry) for state, row in enumerate(table) for entry in (row.values() if isinstance(row, dict) else row)
    )
    pending = {(state, target) for state, (call, target) in entries if call}
    for trace in traces:
        source, state, in_call = 0, 0, False
        for label in trace.labels:
            if not in_call:
                source, (in_call, state) = state, table[state][LABELS.index(label)]
            elif "b" in label:
                pending.discard((source, state))
                in_call = False
    return not pending


def smallest_size(traces, budget, calls, ignores_empty_steps):
    """Or None if it is above the budget."""
    for table, size in smallest_tables(budget, calls, ignores_empty_steps):
        if all(
            judge(table, trace.labels) == (trace.outcome, len(trace.labels)) for trace in traces
        ) and completes_its_calls(table, traces):
            return size
    return None


def replay(rules, labels):
    """The index of the rule that applies at each step, or None, and the outcome."""
    state, payers = 0, []
    for label in labels:
        applies = (n for n, rule in enumerate(rules) if rule[0] in (-1, state) and holds(rule[1], label))
        payers.append(payer := next(applies, None))
        if payer is not None and rules[payer][3] != "stay" and isinstance(state := rules[payer][3], str):
            return payers, state
    return payers, "incomplete"
