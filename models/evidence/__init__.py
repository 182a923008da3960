"""The default predictor: a logistic regression on features of the past, corrected by trees.

Start with `model`. The other modules, in the order in which fitting uses them:

| Module | Job |
|---|---|
| `feature_inputs` | Runs the Kalman filter, and gives each query what its features may read |
| `item_statistics` | What the cohort shows of each exercise. It gathers the next two |
| `related_items` | Which earlier exercises predict each exercise |
| `latent_factors` | A low-rank model of the residuals |
| `text_difficulty` | The ease of an unanswered exercise, from its text |
| `features` | The formula of every feature |
| `training_set` | Cross-fitted features of the cohort's own answers |
| `linear`, `trees` | The logistic regression, and the boosted trees on top of it |
| `online` | The same model for one student, in constant time for each answer |
"""
