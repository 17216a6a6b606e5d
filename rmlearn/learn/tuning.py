"""The learner's tuning, each value with its reason. None bears on whether a machine fits or a bound holds.

Amounts of work are counted, in the units of `budget`. `benchmarks/ablation.py` switches each heuristic off in turn.
Limits, the costs of steps, and the priors and prices that define a score or a diagnosis stand in their own modules.
A compiled kernel imports a value by name, so that it is compiled again only when that value changes.
"""

from rmlearn.learn.budget import SECOND

# The schedule

LONGEST_RUN = 60
"""In seconds, where the user gives no limit. Past a minute, a person would rather decide for themselves."""
TURN = 0.4 * SECOND
"""Enough to prove a task of up to about five rules, and little to lose on one whose subtasks are still to come.

A task gets two, since starting the worker processes costs about as much.
"""
FIRST_ROUND = 2 * SECOND
ROUND_GROWTH = 1.6
"""A bound search in a worker starts its formula afresh each round, so rounds must grow for it to get anywhere."""
MOST_ROUNDS_THAT_GROW = 30
"""By then a round would take weeks, so this only keeps the number finite."""
LONGEST_ATTEMPT = 6 * SECOND
"""Of a proposer. Several attempts with different seeds find more than a longer one."""
MOST_ATTEMPTS_PER_ROUND = 16
"""Of one proposer, so that the results of a long run are merged now and then."""
RESERVE_FOR_A_BOUND = 2 / 3
"""Of a search's work. A bound costs about twice all those below it, so one started with less left is not finished."""
WIDER_SCOPE_SHARE = 0.2
"""Of the main search's work, for each scope that drops one of its guesses. Those are right far more often than not."""
WORK_FOR_A_REPAIR = 1 * SECOND
"""Of a machine to start from. That is time for a window on each state of a near miss."""
WORK_FOR_THE_PROOF_OF_A_GUESS = 2 * SECOND
"""A search for definitions has already shrunk its machine, and the bound speaks only of its choice."""
WORK_WITH_FEWER_PROPOSITIONS = 1.5 * SECOND
WORK_TO_RULE_OUT_IDLE_PROPOSITIONS = 1.2 * SECOND
"""For the proof of a machine that was found without them. It can take very long, and will hardly change the machine."""
WORK_FOR_A_SEQUENCE, WORK_FOR_A_NOISY_SEQUENCE = 0.2 * SECOND, 0.6 * SECOND
WORK_BEFORE_WORKERS = 0.03 * SECOND
"""With noise, tiny tasks are settled within this, and so start no worker."""
WORK_WITHOUT_THE_NOISE = 0.5 * SECOND
"""For a search on just the traces that are kept, which is as quick as a turn on clean ones."""

# Cubes

WORK_WORTH_SPLITTING = 2 * SECOND
"""Of a bound. Each cube builds its formula anew, which takes about a twentieth of this."""
WORK_FOR_TWO_CUBES, DEEPEST_FIRST_SPLIT = 1 * SECOND, 8
"""That makes 16 cubes of a minute's proof, so that no core waits long for the last, and 256 at most."""
ROOM_FOR_A_CUBE = 1.5
"""Times its share of the forecast, before it is halved. Cubes have to learn some things twice."""
MOST_PARTS_PER_JOB = 3
"""Times that work. What is then left of a hard cube is shared out in the next round."""
WORDS_THAT_RANK_LETTERS, LETTERS_TO_SPLIT_ON = 20, 4
"""A state stays on any rarer letter in most of the machines that are hard to rule out, so one half has all the work."""
LEAST_GROWTH_OF_A_PROOF = 1.7
"""For each unit of size. The first bounds seem to grow more slowly, as most of their work is building the formula."""
FURTHEST_FORECAST = 20
"""In units of size. No proof gets so much further, and this keeps the number finite."""

# The likeliest machine

FAILURES_TO_TRUST = 10
"""A recipe that fewer traces put to the test may fit only because it asks for so little."""
WORK_FOR_CYCLES = 1 * SECOND
SHARE_FOR_A_BRIEF_DESCRIPTION = 0.2
"""Of the annealer's work, as a challenge to counters or in a diagnosis. That finds most machines of a dozen states."""
PATIENCE_FOR_A_FAR_PROOF = 0.12 * SECOND
"""For each bound below a described machine. It is seldom the smallest, so only a proof that comes easily is sought."""

# Cues and clutter

WORK_FOR_CUES = 10 * SECOND
"""Hundreds of propositions can take this much. With a few dozen, the search mostly ends by itself within a tenth."""
DEAD_ENDS_PER_GOAL_OF_A_GUESSER = 0.8
"""Guessing between two answers gives 1, and between more answers more."""
PROPOSITIONS_OF_CLUTTER = 64
"""With so many, recipes and annealing are slow, and take a variant or a group of an event for the event."""
SHARE_OF_TIME_WITHOUT_CLUTTER = 0.6
"""Of the time that is left. The guess at what matters may be wrong, and then the whole labels need the rest."""

# When to stop, if there is no time limit

PATIENCE_WITHOUT_A_MACHINE = 20 * SECOND
"""Of bound search that moves no bound. With a third of the run spent on one size, the next is out of reach."""
FAILED_ATTEMPTS_WITHOUT_A_MACHINE = 10
"""With a machine, one attempt that fails to improve it is enough."""
PATIENCE_FOR_THE_LAST_BOUND = 12 * SECOND
"""For the one size that stands between a machine and its proof."""
COST_OF_NEXT_BOUND, COST_OF_NEXT_BOUND_WITH_CHOICES = 4, 12
"""The patience shrinks by this for each further size to rule out: more where rules may call or take empty steps."""
LONGEST_PROOF = 48 * SECOND
"""By forecast, for all tasks together. Cubes can take twice that, which two cores still finish in the longest run."""
MOST_ERRORS_FOR_A_LONG_PROOF = 5
"""Each trace that is set aside multiplies the solver's choices."""
SPARE_WORK = 2 * SECOND
"""Shared among all tasks, for what is unlikely to pay off: far proofs, wider scopes and breaking ties."""
SHARE_FOR_EMPTY_STEPS, SHARE_FOR_ALL_CALLEES, SHARE_FOR_BOTH = 0.2, 0.4, 0.1
"""Of the spare work, for one look at each wider scope once the main search is over."""
SHARE_FOR_TIES, MOST_RIVALS = 0.6, 48
"""Most rivals only reorder the rules, so it takes dozens to meet those that behave differently."""
LARGEST_SIZE_FOR_TIES, SHARE_FOR_LARGER_TIES = 13, 1 / 4
"""Listing the rivals of a larger machine costs more than its proof did, so it gets only part of that work."""
LARGEST_SIZE_FOR_SHORT_ATTEMPTS = 13
"""With noise, the short attempts of the first turn can be trusted up to this size."""

# Which machines to call

GOALS_THAT_SHOW_DIFFICULTY = 40
"""The quickest goals have the fewest idle steps, so they say best which task is the easiest."""
GOALS_THAT_SHOW_CALLEES = 24
"""A machine that is no subtask seldom runs to its goal within so many of the quickest goals."""

# Invented machines

WORK_FOR_A_RECIPE = 20 * SECOND
"""Enough for a few hundred nodes. A task that is no recipe shows it within a small part of this."""
WORK_FOR_A_RECIPE_IN_A_DIAGNOSIS = 1 * SECOND
"""Enough for a few dozen nodes, and little beside the search of a task that has no machine."""
WORK_FOR_FACTORING = 1.5 * SECOND
SECONDS_TO_JUDGE_AN_OUTLINE = 0.3
"""Beyond the time limit."""
LEAST_GOALS_FOR_A_RECIPE = 8
"""Fewer have long runs of events in common by chance."""
FAILURES_THAT_MAKE_UP_FOR_GOALS = 100
"""Beside so many, half as many goals will do. A recipe is then still safer than the smallest machine."""
MOST_STEPS_FOR_A_TURN = 5
"""A task whose goals all take more events outlasts its turns, so its recipe comes first."""
MOST_STATES_TO_UNFOLD = 400
"""Parallel calls can stand for more flat states than there is time to list."""
MOST_STATES_FOR_A_FLAT_RIVAL = 40
"""Where a recipe that fits stands for more than these, no flat search would get as far."""
LARGEST_SIZE_IN_REACH_OF_A_PROOF = 40
"""A flat machine that is larger, and that a hierarchy beats, is not worth further attempts."""

# Endings that are left to chance

PRICE_OF_A_CHANCE = 1.0
"""In nats, beside half the logarithm of its tries. So a rule that is certain is preferred to one that nearly is."""
PRICE_OF_ANY_CHANCE = 10.0
"""In nats. A rule that one trace needs costs about this much more than calling that trace a fluke."""
CHANCE_OF_A_FLUKE = 0.01
"""Rarer ways to the goal are left out, and their traces set aside, if they also make up less than this of the goals."""
PRICE_OF_CERTAINTY = 3.0
"""In nats. A rule that never failed shares another's chance unless that makes its record rarer than one in twenty."""
SLACK_FOR_THE_AGENT = 10.0
"""In nats. A machine that was fitted to the outcomes alone can beat the true one on them by so much."""
MARGIN_OF_A_RIVAL, CHANCES_THAT_DIFFER = 3.0, 0.1
"""A rival counts if it is at least a twentieth as likely, and a chance of its own is further off than this."""
NATS_PER_ENDING_WHEN_NEARLY_CERTAIN = 0.1
"""That is a chance of about 0.98."""
SHARE_WITHOUT_CHANCE, SHARE_FOR_CHANCE = 1 / 8, 0.8
"""Of the time that is left. The ordinary learner needs seconds if it succeeds, and would use all there is if not."""
FIRST_DESCENT, WORK_UNDER_CHANCE = 0.7 * SECOND, 6 * SECOND
"""The first has only to show whether the task has stages. The other finds machines of 25 states."""
PATIENCE_UNDER_CHANCE = 12, 1.5 * SECOND
"""In attempts and in work. Only a few states pay for themselves in a log of a few thousand runs."""
EPISODES_UNDER_CHANCE, STEPS_UNDER_CHANCE = 5000, 500_000
"""Whichever comes first. What only a larger sample shows is added by one descent on all of it."""

# Which unproved machines to believe

LARGEST_SIZE_BEYOND_SUSPICION = 50
TRACES_PER_RULE = 4
"""A larger machine with fewer distinct traces than this to each rule has to show that it does more than list them."""

# State merging. Gains are in nats.

LEAST_SHARED_STEPS, LEAST_LETTERS_FORBIDDEN = 0.4, 0.7
"""Few of an agent's tasks reach these shares, and merging is tried early only beyond them, or with an end marker."""
LEAST_WORDS_FOR_MERGING = 100
"""What fewer words can show is within reach of the other searches."""
MOST_LETTERS_FOR_MERGING, MOST_STATES_FOR_MERGING = 500, 1000
"""A larger table would take more words to fill than can be merged."""
MOST_STEPS_FOR_MERGING = 300_000
"""At first. Each pass folds them all, and more words seldom show another move."""
WORK_FOR_MERGING, STEPS_FOR_THAT_WORK = 3 * SECOND, 100_000
"""Most automata need a sixth of it. Larger samples get more in proportion."""
LONGEST_PASS_OF_MERGING, SHARE_FOR_A_FIRST_PASS = 3 * SECOND, 0.3
"""A pass cannot be interrupted. One by the wrong account of the words makes ever more states, and so takes long."""
SHARE_FOR_ONE_ACCOUNT = 0.5
"""Of the work that is left, so that the other account of the words can still be tried."""
WORK_AGAINST_SHORT_WALKS = 2
"""For a pass by endings, times that of the pass by walks. A shorter automaton would not take longer to find."""
DECISIVE_MARGIN, GROWTH_OF_A_BLUE_NODE = 30.0, 1.2
"""Doubtful merges wait until the clear ones have brought more evidence together. That saves a third of the errors."""
HOPELESS_MERGE = -12.0
"""A right merge seldom starts so badly. With noise no contradiction ends a wrong one, so this has to."""
WARINESS_OF_MERGES = 0.5
"""On average. Two states that lead to the same ones gain much by merging, and only their first letters object."""
TEMPERATURE_OF_MERGING = 5.0
"""About what one move costs to describe, so that the search can drift among automata that are nearly as short."""
ODDS_OF_ONE_MORE_LETTER = 0.65
"""That a state allows. So the usual state has about three."""
SHARE_OF_THE_NOISE_EXPECTED = 0.5
"""`--noise` is an upper limit. Expecting too much of it hides states, whereas too little only costs time."""
GROWTH_IN_A_PASS, FURTHER_STATES_IN_A_PASS = 1.3, 5
"""A pass that needs more states than that has gone wrong, and is given up."""
PATIENCE_OF_MERGING = 0.25 * SECOND
"""That is hundreds of passes over a sparse sample, and a large one is nearly always right at the first."""
MOST_STATES_TO_FINISH = 14
"""Up to these, the exact search for the fewest states mostly ends within a turn."""
FOLDS_FOR_MERGING, WORK_FOR_A_FOLD = 5, 0.2 * SECOND
DEVIATIONS_BEYOND_CHANCE, ACCURACY_THAT_IS_PLAIN = 2.5, 0.9
"""On the folds that are held out. Outcomes drawn at random pass the first less than once in a hundred times."""
LEAST_SHARE_FORBIDDEN = 0.12
"""Of the letters, by their use. A protocol of five letters forbids about a quarter, and an agent's task hardly any."""
LEAST_SHARE_FORBIDDEN_IN_TIME = 0.35
"""Where steps may be empty, labels tend to last, and that alone seems to forbid up to a quarter."""
LEAST_TARGETS_PER_MOVE, MOST_LETTERS_WITHOUT_AN_AGENT = 0.7, 3
"""A random automaton has nearly one different target for each move of a state, and an agent's task about half."""
SUSPECTED_NOISE, SHARE_THAT_SHOWS_BLOAT = 0.02, 0.7
"""A table is learned again with noise if one pass that expects this much shrinks its description to that share."""

# The descent

GAIN_THAT_SHIFTS_OTHERS = 1.0
"""In nats. After a smaller one, the features that were tuned before are seldom worth another look."""
KNOCKS = 0, 1, 2, 3, 5
"""How many parts a shake may knock out. After more, a descent is as slow as one from nothing."""
SHAKES_PER_REACH = 3
"""Without a gain, before dearer offers are tried. Most often it is the draft that is stuck."""
NEIGHBOURS_TO_POLISH = 5
"""A rough literal hides much of what a neighbour is worth, but polishing costs as much as trying hundreds of them."""
SHARES_OF_THE_PRICE = 0.3, 0.1, 0.02
"""With which attempts, in turn, go after the last few episodes."""
MISJUDGED_WHEN_CLOSE = 8
"""So few episodes may need a rule that could not pay its full price."""
PATIENCE_WITH_A_FIT = 12, 0.15 * SECOND
"""In attempts and in work. A draft that fits can only get smaller."""
MOST_IDLE_ATTEMPTS = 80
"""On a few episodes they cost next to no work, and soon repeat each other."""
PATIENCE_WITHIN_THE_NOISE = MOST_IDLE_ATTEMPTS, 1 * SECOND
"""Some of the episodes that it misjudges may yet be right."""
SHARE_OF_THE_WORK_IN_VAIN = 0.4
"""Of all that it may spend, while it is far from a fit."""
MISJUDGED_EPISODES_ADDED = 64
"""To a working set at once. They fill one machine word."""

# Choosing definitions

EPISODES_TO_START_WITH, STEPS_TO_START_WITH = 600, 500_000
"""Whichever comes first. Six facts count as a step."""
WORK_FOR_DEFINITIONS = 25 * SECOND
"""Without a time limit. A machine that is too large for this search may yet be found by the learner's."""
TASKS_THAT_MAY_FAIL = 2
"""More tasks share that much work. The large ones among them may need only to call the small ones."""
SHARE_WORTH_A_DEFINITION = 0.005
"""Of the loss, for each nat of its price, where nothing fits. One that gains less would only hamper the learner."""

# Counters

STRETCHES_FOR_COUNTERS = (
    (False, 0.5 * SECOND),
    (True, 1.2 * SECOND),
    (False, 1 * SECOND),
    (True, 2.3 * SECOND),
    (True, 4.5 * SECOND),
)
"""Each says whether it has timers. Those double the choices, and make empty steps count, so stocks are tried first.

A brief search leaves out the last.
"""
HEADWAY_OF_TWO_STRETCHES = 0.2
"""Of the loss. A search that gains less, with timers and without, has hardly ever found anything later."""
SHARE_THAT_SHOWS_PROMISE = 0.7
"""Of what flags would leave. Where counting explains so much, a search that is stuck gets a second attempt."""
CLEAR_LEAD_OF_COUNTS = 0.1
"""Over states, in the share of the outcomes that a regression explains. Counters are then tried before annealing."""
SHARE_THAT_SUGGESTS_COUNTS, HEAD_START_OF_COUNTS = 0.55, 0.07
"""Where counts explain this much and are about level, the two run side by side. Both do badly on most other tasks."""
WORK_TO_SIMPLIFY_COUNTERS, PATIENCE_WITH_COUNTERS_THAT_FIT = 4 * SECOND, (10, 1.2 * SECOND)
"""The latter in attempts and in work. The first draft that fits mostly has a needless part or two."""
SHARE_OF_EVENTS_SWAPPED = 0.3
"""For near misses. About half of them then fail."""
PRICE_OF_LAXITY, WINS_OF_NO_ACCOUNT = 2, 20
"""In nats, times the logarithm of their prizes and so many more, and times the root of the number of real prizes.

With a hundred of those, paying a fifth fewer is worth one more part. With more, a needless part is less likely to fit.
"""
PRICE_OF_A_NEGATION = 1
"""In nats. Two rules with an event each then beat one that lists the other events."""
STEPS_FOR_COUNTERS = 16_000
"""In the first working set. Running a feature on so many takes as long as listing it."""
MOST_EVENTS_FOR_COUNTERS = 32
"""Each adds over a hundred extensions to every step of a descent."""
EXTENSIONS_IN_AN_APPROACH, EXTENSIONS_IN_A_FULL_DESCENT = (128, 8), (1024, 8)
"""In a batch, and how many batches. The best of the first that gains is taken, so small ones make attempts differ."""
COST_WORTH_A_FULL_DESCENT = 1.5
"""Times that of the best draft. A full descent costs several approaches, and seldom gains more than this."""
SHARE_WORTH_A_LITERAL, SHARE_WORTH_A_SPLIT = 0.05, 0.4
"""Of the loss. Smaller gains come from patching a wrong economy, and each patch slows every later step."""
SHARE_WORTH_A_TIMER = 0.4
"""Of the loss. One that gains less may only patch wrong stocks, so those get their own turn too."""
SHARE_LEFT_FOR_A_TIMER = 0.15
"""Of what is at stake. If stocks leave less, and a search with timers has found none, the stocks get its work."""
FEWEST_BONUSES = 3
"""For the first time of an event. Fewer take four states at most."""
RUNGS_THAT_SUGGEST_A_COUNTER, SHARE_OF_THE_WAY_IN_A_LADDER = 4, 0.25
"""Of one event in a row. A long sequence of a few kinds of event has a short run by chance."""
LEAST_NATS_FOR_COUNTERS = 20
"""That the labels alone leave open about the outcomes. The plainest counter costs nearly as much."""
TESTS_PER_NAT = 5
"""Counters that explain so many times their price end the search. Otherwise they compete with other machines."""
MOST_CELLS_TO_UNROLL = 100_000
"""Of states times labels, for the model of the agent."""

# Quick guesses and repairs

WORDS_THAT_GUIDE_A_SEQUENCE = 64
"""A wrong link hardly survives so many."""
MANY_PROPOSITIONS = 16
"""With fewer, the solver is about as quick on all of them."""
LONG_WORD = 1000
"""Counterexamples of so many steps make the solver crawl."""
DEVIATIONS_OF_RELEVANCE = 4
"""So far from chance, even one proposition in thousands is not there by luck."""
WORDS_TO_COUNT_IN, STEPS_TO_COUNT_IN = 400, 40_000
"""Enough to show such a deviation."""
LARGEST_WINDOW = 8
"""In size, which the solver settles at once. A single state is tried however large it is."""
ROOM_FOR_A_REPAIR = 4
"""Two more rules of one literal: a way into a new state, and one out of it."""
WORK_FOR_A_WINDOW = SECOND // 5
"""Most windows are settled far sooner, and the others may take for ever."""
LONGEST_HORIZON_FOR_TIES = 200
"""Rivals that differ in their chance of the goal have done so by then."""

# Annealing. The weights of its moves stand beside them, in `search/annealing/moves.py`.

WORDS_ADDED_AT_ONCE = 200
"""Of a large sample, where a machine or a recipe that fits the working words misjudges others."""
ATTEMPTS_PER_RESTART = 3
"""The others shake up the leader, which is cheaper and mends most near misses."""
WORDS_OF_THE_FIRST_RESTART = 256
"""The first restart works on so many. Each later one takes twice as many, for machines with rarely visited states."""
FIRST_HORIZON, HORIZON_GROWTH = 3, 1.5
"""In steps. A restart sees only a few more at a time, so each new state has a sound machine behind it."""
PROMISING_BITS = 50
"""A machine this far behind the leader is still made to fit."""
FAR_AHEAD_BITS = 300
"""A leader that does not fit yet, but is this far ahead of all that do, is worth waiting for."""
MENDABLE_SHARE = 0.02
"""Mending more traces than this would memorise them. The share grows while the search makes no headway."""
NATS_PER_ERROR = (20, 200, 2000)
"""Prices that rise until the machine fits."""
NATS_PER_BYPASS = 4
"""For each trace. It is more than a way round a landmark could save, since the machine would not be taken so."""
IDLE_ATTEMPTS, IDLE_WORK = 6, 4 * SECOND
"""With a machine, the search ends after either of these without a better one."""
HOPELESS_ATTEMPTS = 30
"""Without a machine, it ends after so many without headway."""
SHARE_FOR_A_PHASE = 0.6
"""Of the work that is left, so that even a short search gets as far as finishing a machine."""
SIZE_OF_A_STATE = 10
"""Where states are minimised. Smaller guards only break ties."""
STAGES_OF_A_MOVE = 4
"""A move is tried on a 64th of the words, a 16th, a quarter and all. Most do harm that shows early."""
FEWEST_WORDS_IN_A_STAGE = 8
"""Fewer say too little to be worth scoring."""
FURTHEST_STEP_BACK = 4096
"""A move is drawn near a word's last or first wrong step, since the latest steps are the least understood."""
PRIOR_STEPS_FOR_HINTS = 10
"""A state's distribution of symbols leans on the overall one as on so many steps, so that none is impossible."""
ROUGH_NATS_PER_ERROR = ROUGH_NATS_PER_LITERAL = 5
"""Rough prices will do, since the annealer scores each hint exactly."""
HINTS_GROWN, HINTS_TRIED = 128, 24
"""Guards are grown for the pairs of states with the most to gain, and the best of those are tried."""

# Recipes and parts

GOALS_THAT_SHOW_EVENTS = 200
"""The shortest goals rule out nearly every event that a task does not need."""
MOST_EVENTS, MOST_EVENTS_TO_PAIR = 120, 40
"""Each takes a table as long as the words."""
LEAST_SHARE_FOR_AN_EVENT = 0.1
"""A proposition that fewer show is not even one of two alternatives."""
LEAST_GOALS_WITH_NEITHER = 8
"""Two events are alternatives if no goal lacks both, though by chance so many would."""
LEAST_SURPRISE_OF_A_NODE = 10
"""In bits. Among hundreds of possible additions, some show less by chance. Those must put a word right instead."""
ADDITIONS_TRIED = 40
"""Of those, the most surprising. Each is run on all the words."""
SHARE_FOR_GROWING = 0.6
"""Coincidences can go on for ever, and pruning may yet save such a recipe."""
GOALS_FOR_A_FIRST_LOOK = 12
"""The shortest goals rule out most additions."""
ATTEMPTS_AT_A_RECIPE = 6
"""Each shakes up the one before. Most recipes are found by the first."""
SHARE_OF_A_NEAR_MISS = 0.1
"""If a recipe misjudges more of the traces, the task is of another kind, and further attempts would be wasted."""
SHARE_SHAKEN_OUT = 0.3
"""Of the nodes, between attempts, since a coincidence may have taken the room of a true one."""
FEW_GOALS_PER_NODE, SHAKES, WORK_FOR_SHAKING = 6, 12, 0.5 * SECOND
"""With so few, a recipe that fits is shaken up so often without a gain, if that is quickly done."""
GOALS_TRUSTED_AT_FIRST = (24, 12, 6) * 4
"""With noise, by attempt. More goals have fewer coincidences in common, but fewer are more often all right."""
WORK_WITH_CONJUNCTIONS = 0.5 * SECOND
"""Pairs of propositions are many, and most tasks that get this far are no recipes."""
BITS_PER_FAULT, BITS_PER_NOISY_FAULT, BITS_PER_FIRST_FAULT = 1, 4, 1e9
"""A recipe that does not fit yet is cut back hard, to make room."""
STEPS_COMPARED = 3000
"""A wrong guess about a large segment shows early. Whoever writes the outline checks all of it."""
MOST_WAYS, NEAR_MISSES_PER_WAY = 2000, 4
"""Through a segment that is read as a recipe. The near misses show which orders matter."""
SHAPES_TRIED = 6
"""Stretches may share states, so what a shape saves is known only once it has been taken out."""

# Unreliable labels

SHARE_UNDER_A_BELIEF = 0.8
"""Of the time. The rest is for the rates, the rivals and verifying."""
FIRST_ROUND_UNDER_A_BELIEF = 8 * SECOND
"""Most tasks need less. A round that is cut off loses the descent that it was in, so each has twice the work."""
SHARE_FOR_THE_RIVALS = 0.5
"""Of the time that is left by then. The rest is for verifying."""
GAIN_OF_ANOTHER_DENOISING = 10.0
"""In nats. The likeliest model of the detectors gives way only to one that makes the outcomes this much likelier."""
STRAYS_OF_POOR_PROBABILITIES = 0.05
"""A share of the traces. Beyond it, a detector's errors may last, and each step of one must not be trusted anew."""
NEIGHBOURS_IN_A_RACE = 300
"""The best of so many is taken. The first that gains is too often a poor one, and the best of all is slow to find."""
EAGERNESS_ASSUMED = 0.15, 0.0, 0.5, 0.0
"""By the soft descents in turn, at the least, as a share of all onsets. A stage that an agent seldom skips pays only
if the agent is eager, and half a machine makes it seem not to be."""
TELLING_CALIBRATION = 20.0
"""In nats. Where calibration gains less, it hides no move that would pay its price."""
IDLE_ATTEMPTS_UNDER_A_BELIEF = 7
"""Two or three of them begin from nothing."""
ROUNDS_AFTER_A_MOVE = 3
"""Of tuning a soft draft from the parameters of the one before."""
LEAST_GAIN_UNDER_A_BELIEF = 0.3
"""In nats. Tuning alone may gain this much."""
HARM_BY_CHANCE, HARM_PER_DOUBTFUL_GOAL = 10.0, 4.0
"""In nats. Leaving out a true stage that detectors miss and the agent seldom skips helps the outcomes, but by less."""
GAIN_OVER_THE_START = 3.0
"""In nats. Two spellings of one machine may differ by this much."""
