"""Questions about machines. Imports the model only, so that it can judge the learner."""
