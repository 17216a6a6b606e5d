"""Learn a new task on top of machines learned earlier, then flatten it for an agent that knows no calls."""

from pathlib import Path

import rmlearn

traces = rmlearn.read_traces(Path(__file__).parent.parent / "traces" / "crafting")

parts = rmlearn.fit(traces, tasks=["plank", "ingot", "nails"]).library
crate = rmlearn.fit(traces, tasks=["crate"], library=parts).library
print("crate calls", " and ".join(crate.machines["crate"].callees))

flat = rmlearn.flatten(crate)
print("made flat it has", len(flat.machines["crate"].states), "states")
print("and fits every trace:", rmlearn.verify(flat, traces, tasks=["crate"]).ok)
