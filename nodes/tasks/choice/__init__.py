"""The `choice` task: a probability for each option of a multiple-choice exercise."""
