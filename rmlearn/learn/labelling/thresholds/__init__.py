"""The search behind `--readings`: which cuts on which readings a machine needs.

A grid of cuts as propositions does badly, since a cut that is slightly off contradicts the traces. So the cuts are
searched for along with a machine: a sketch grows backwards from the endings, and each cut is tuned with the rest
frozen. The learner then gets just those few cuts, and the sketch to start from.
"""

from rmlearn.learn.labelling.thresholds.choosing import choose
from rmlearn.learn.labelling.thresholds.gaps import recentred

__all__ = ["choose", "recentred"]
