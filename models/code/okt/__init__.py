"""Open-ended knowledge tracing: a language model writes the program from a knowledge state.

| Module | Job |
|---|---|
| `okt_model`, `settings` | The predictors, and their hyperparameters |
| `representation` | Prompts and programs as tokens and as vectors |
| `knowledge_state` | From a student's history to a state |
| `generator`, `gpt2_forward` | The GPT-2 that writes programs |
| `networks` | The two ways in which a state conditions it |
| `examples`, `training`, `checkpoints` | The three stages of training, which can be resumed |
| `experiments` | The sweep over prefix lengths, and the control with shuffled states |

The attribute names of a network's layers are keys of the model file, so they can't change.
"""
