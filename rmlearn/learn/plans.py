"""The plans: what the learner does, in which order, and when each thing is due.

`schedule/loop.py` follows one. Tasks go easiest first, and each does the first of its stages that is due, until none
is. They begin a phase only when none has anything due in an earlier one. `fit -v` shows the stages as they run.

Three short plans stand by their stages, which are slow to load: `labelling/chooser.py` chooses definitions before any
plan here, `sensors/stages.py` takes their place where labels are unreliable, and `chance/stages.py` comes between two
runs of one where endings may be left to chance.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

from rmlearn.learn import tuning
from rmlearn.learn.curriculum import counting, describing, finishing, inventing, recalling, rounds, tabulating, turns
from rmlearn.learn.curriculum.aims import Aim, FewestStates, ShortestDescription, SmallestUntilDoubted
from rmlearn.learn.curriculum.conditions import (
    Condition,
    after,
    any_of,
    can_describe,
    each,
    expects_no_proof_soon,
    has_a_flat_machine,
    has_a_time_limit,
    has_failures,
    has_likely_callees,
    has_long_goals,
    has_met_its_bound,
    has_no_agent,
    is_a_language,
    is_a_protocol,
    is_a_table,
    is_explained,
    is_first_round,
    is_in_doubt,
    is_noisy,
    is_proved,
    is_unsolved,
    keeps_the_start,
    machine,
    main_scope,
    may_be_a_sequence,
    unless,
    widest_scope,
    with_all_callees,
    with_empty_steps,
)
from rmlearn.learn.curriculum.decluttering import is_cluttered, learn_without_the_clutter
from rmlearn.learn.curriculum.inventing import could_be_a_recipe, may_invent
from rmlearn.learn.curriculum.recalling import has_a_choice
from rmlearn.learn.curriculum.stopping import is_open
from rmlearn.learn.curriculum.task import LabelledTask
from rmlearn.learn.diagnosis import relearning
from rmlearn.learn.diagnosis.relearning import Trial
from rmlearn.learn.request import Request
from rmlearn.learn.schedule.stages import ONLY_TURNS, Phase, Plan, Stage, only

Stages = Sequence[Stage[LabelledTask]]

# Stages that every objective has

_wants_a_guess = unless(has_met_its_bound, keeps_the_start, is_explained)
_is_over = has_a_flat_machine, unless(is_open)
_may_finish = *_is_over, unless(keeps_the_start)
_scope = each(main_scope)

STARTS: Stages = [
    Stage("no rule", turns.take_no_rule, [turns.needs_no_rule]),
    Stage("counted start", counting.keep_the_counters, [counting.starts_with_counters]),
    Stage("warm start", turns.start_warm, [turns.can_start_warm, is_open]),
]
GUESSES: Stages = [
    Stage("fewer propositions", turns.guess_with_fewer_propositions, [_wants_a_guess, unless(is_noisy)], _scope),
    Stage("sequence", turns.guess_a_sequence, [_wants_a_guess, may_be_a_sequence], _scope),
    Stage("noise", turns.pick_the_noise, [_wants_a_guess, is_noisy], _scope),
]
TURN = Stage("turn", turns.take_a_turn, [is_open], _scope)
SECOND_TURN = Stage("second turn", turns.take_a_turn, [is_open], _scope)
EMPTY_STEPS = finishing.look("empty steps", with_empty_steps, tuning.SHARE_FOR_EMPTY_STEPS, *_is_over)
TIES = Stage("ties", finishing.choose_among_the_smallest, _may_finish, finishing.lowest_value)
WIDER_SCOPES: Stages = [
    finishing.look("all callees", with_all_callees, tuning.SHARE_FOR_ALL_CALLEES, *_may_finish),
    finishing.look("widest scope", widest_scope, tuning.SHARE_FOR_BOTH, *_may_finish, finishing.each_guess_held),
]
PARTS: Stages = [
    Stage(
        "flat again",
        LabelledTask.drop_invention,
        [attrgetter("standing.invention"), is_proved, unless(counting.has_counters)],
        machine,
    ),
    Stage(
        "parts",
        inventing.look_for_parts,
        [machine, may_invent, unless(is_proved, keeps_the_start), expects_no_proof_soon],
        machine,
    ),
]
ROUND = Stage("round", rounds.next_round, [is_open], attrgetter("rounds"))


_GUESS_A_TABLE = Stage("merging", tabulating.guess_by_merging, [_wants_a_guess])
_TAKE_A_TABLE = Stage("merging", tabulating.take_the_likeliest_table, [_wants_a_guess])
"""Words with an end marker are merged after one turn. Others may be an agent's, so the cheaper stages come first."""
_GUESS_CUES = Stage("cues", recalling.guess_by_cues, [is_unsolved, unless(has_likely_callees), has_a_choice])
_ANY_TABLE = Stage(
    "any table",
    partial(tabulating.take_the_likeliest_table, is_the_last_resort=True),
    [after("merging"), is_unsolved, unless(is_first_round)],
)

# The plans, without diagnosis

SMALLEST: Plan[LabelledTask] = {
    Phase.TURN: [
        *STARTS,
        *(stage.only_if(is_a_language) for stage in (TURN, _GUESS_A_TABLE)),
        *GUESSES,
        TURN,
        _GUESS_A_TABLE.only_if(is_a_protocol),
        EMPTY_STEPS.only_if(unless(keeps_the_start)),
        TIES,
    ],
    Phase.SECOND_TURN: [SECOND_TURN, _GUESS_CUES],
    Phase.WIDENING: WIDER_SCOPES,
    Phase.PARTS: [*PARTS, Stage("recipe", inventing.try_the_smallest_recipe, [could_be_a_recipe, is_open])],
    Phase.ROUND: [ROUND],
}

FEWEST_STATES: Plan[LabelledTask] = {**SMALLEST, Phase.PARTS: []}


def _describing(shapes_first: Condition, is_tested: Condition, first_round: Sequence[Condition]) -> Plan[LabelledTask]:
    """A review comes at once, so that no other task comes to call a machine that is merely small."""
    is_undescribed = unless(is_explained, after("description"))
    wants_a_shape = is_undescribed, any_of(is_in_doubt, shapes_first)
    recipe = Stage("recipe", describing.by_a_recipe, [could_be_a_recipe, is_undescribed])
    counters = Stage(
        "counters", counting.try_counters, [counting.may_count, unless(counting.has_counters)], shares_time=True
    )
    return {
        Phase.TURN: [
            *STARTS,
            *(stage.only_if(is_a_language) for stage in (TURN, _TAKE_A_TABLE)),
            # A recipe can fit a product too, by ignoring all but the first turn of each counter.
            Stage("cycles", describing.by_cycles, [unless(is_noisy), *wants_a_shape]),
            recipe.only_if(*wants_a_shape),
            Stage("cues", recalling.describe_by_cues, [*wants_a_shape, has_a_choice]),
            counters.only_if(is_in_doubt, is_undescribed, unless(is_proved)),
            Stage("description", describing.by_annealing, [is_in_doubt, is_undescribed, can_describe]),
            Stage(
                "challenge",
                describing.by_brief_annealing,
                [counting.has_counters, after("description"), unless(is_explained, is_in_doubt)],
            ),
            Stage(
                "purpose", describing.look_for_purpose, [after("description"), unless(is_explained), machine], machine
            ),
            *GUESSES,
            TURN,
            _TAKE_A_TABLE.only_if(is_a_protocol),
            counters.only_if(is_unsolved, *wants_a_shape),
            # A smaller machine does not replace a likelier one that was given, but it bears on the verdict.
            EMPTY_STEPS.only_if(has_failures, any_of(is_proved, unless(is_explained))),
            TIES.only_if(unless(is_a_table)),
            Stage(
                "review",
                partial(describing.review, is_tested=is_tested),
                [has_a_flat_machine, is_undescribed, describing.has_steps],
                machine,
            ),
        ],
        Phase.SECOND_TURN: [SECOND_TURN],
        Phase.WIDENING: WIDER_SCOPES,
        Phase.PARTS: [
            *PARTS,
            recipe.only_if(is_open),
            replace(counters, name="ladder").only_if(counting.is_untried, counting.has_a_ladder, unless(is_a_table)),
            _ANY_TABLE,
        ],
        Phase.ROUND: [
            Stage("description", rounds.describing_round, [is_unsolved, is_undescribed, is_open, *first_round]),
            ROUND,
        ],
    }


def _is_stuck(task: LabelledTask) -> bool:
    """It has no machine and no other task to build on, and its turn has failed or is bound to."""
    return is_unsolved(task) and not has_likely_callees(task) and ("turn" in task.done or has_long_goals(task))


LIKELIEST = _describing(_is_stuck, has_failures, [can_describe, unless(has_likely_callees, has_no_agent)])
SHORTEST_DESCRIPTION = _describing(shapes_first=is_open, is_tested=lambda _: False, first_round=[])

# Diagnosis learns doubtful tasks again, more leniently, by shorter plans

_BY_SIZE = Trial(Aim(), only(SMALLEST, ONLY_TURNS))
_BY_STATES = Trial(FewestStates(), only(FEWEST_STATES, ONLY_TURNS))
_BY_DESCRIPTION = Trial(
    ShortestDescription(),
    {
        Phase.TURN: [
            *STARTS,
            Stage("cues", recalling.describe_by_cues, [has_a_choice]),
            Stage("counters", counting.try_counters, [counting.may_count, unless(is_explained)]),
            Stage("description", describing.by_brief_annealing, [unless(is_explained)]),
        ]
    },
)
_BY_MERGING = Trial(Aim(), {Phase.TURN: [Stage("merging", tabulating.take_the_likeliest_table)]})
_BY_A_RECIPE = Trial(Aim(), {Phase.TURN: [Stage("recipe", inventing.glance_at_recipes, [could_be_a_recipe])]})


def _with_diagnosis(plan: Plan[LabelledTask], trial: Trial) -> Plan[LabelledTask]:
    glance = Stage("lenient recipe", partial(relearning.glance, trial=_BY_A_RECIPE))
    diagnosis: Stages = [
        Stage("rare rules", relearning.look_for_rare_rules, [relearning.could_be_bloated], machine),
        glance.only_if(any_of(is_unsolved, relearning.could_hide_a_slip)),
        Stage("lenient turns", partial(relearning.in_every_way, trial=trial), [relearning.needs_relearning]),
        Stage(
            "noisy description",
            partial(relearning.from_its_machine, trial=_BY_DESCRIPTION),
            [after("description"), any_of(is_unsolved, relearning.rests_on_few_traces)],
            is_unsolved,
        ),
        Stage(
            "noisy turns",
            partial(relearning.with_noise, trial=trial),
            [unless(after("description")), relearning.rests_on_few_traces],
        ),
    ]
    by_merging = Stage("lenient merging", partial(relearning.with_noise, trial=_BY_MERGING))
    diagnosis = [
        by_merging.only_if(is_a_table, relearning.rests_on_few_traces),
        *(stage.only_if(unless(is_a_table)) for stage in diagnosis),
    ]
    before_a_round = [
        by_merging.only_if(is_a_language, is_unsolved, is_open),
        *(stage.only_if(relearning.cannot_wait) for stage in diagnosis),
        # The first round may take all the time there is.
        glance.only_if(is_unsolved, is_open, any_of(has_a_time_limit, unless(has_likely_callees))),
        Stage("giving up", relearning.give_up, [relearning.is_hopeless]),
    ]
    return {**plan, Phase.DIAGNOSIS: before_a_round, Phase.CLOSING: diagnosis}


# What a request follows


def _with_decluttering(plan: Plan[LabelledTask], aim: Aim) -> Plan[LabelledTask]:
    """Among many propositions, a stuck task follows the plan on a few. Cues come first: one may look like clutter."""
    cues = next(stage for stages in plan.values() for stage in stages if stage.name == "cues")
    inner = Stage("without clutter", partial(learn_without_the_clutter, aim=aim, plan=plan))
    first = (stage.only_if(is_cluttered, _is_stuck) for stage in (cues, inner))
    return {**plan, Phase.TURN: [*STARTS, *first, *plan[Phase.TURN][len(STARTS) :]]}


_BY_OBJECTIVE = {
    None: (SmallestUntilDoubted(), LIKELIEST, _BY_SIZE),
    "size": (Aim(), SMALLEST, _BY_SIZE),
    "states": (FewestStates(), FEWEST_STATES, _BY_STATES),
    "description": (ShortestDescription(), SHORTEST_DESCRIPTION, _BY_SIZE),
}


def aim_and_plan(request: Request) -> tuple[Aim, Plan[LabelledTask]]:
    aim, plan, trial = _BY_OBJECTIVE[request.minimize]
    plan = _with_decluttering(plan, aim)
    return aim, _with_diagnosis(plan, trial) if request.diagnose else plan
