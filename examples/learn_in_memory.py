"""Learn a machine from episodes held in memory, and run it as an agent would."""

import rmlearn

episodes = [
    rmlearn.Trace([["key"], [], ["door"]], "goal"),
    rmlearn.Trace([["door"], ["coin"], ["key"], ["coin"], ["door"]], "goal"),
    rmlearn.Trace([[], ["coin"], ["door"], ["door"]], "incomplete"),
    rmlearn.Trace([["key"], ["lava"]], "dead-end"),
    rmlearn.Trace([["coin"], ["lava"]], "dead-end"),
]

result = rmlearn.fit(episodes, default_task="key-door")
print(rmlearn.to_text(result.library))

runner = rmlearn.Runner(result.library)
runner.reset()
for label in [{"coin"}, {"key"}, set(), {"door"}]:
    state, reward, outcome = runner.step(label)
    print(f"{sorted(label)!s:10} state {state}, reward {reward:g}, {outcome}")
