"""The neural baselines: a module for each family of networks, on one batcher and one trainer.

| Module | Job |
|---|---|
| `recurrent` | DKT, KQN |
| `memory` | DKVMN, DKVMN-CA |
| `attention` | SAKT, SAINT, AKT, simpleKT |
| `exercise_aware` | EERNN, EKT |
| `graph_based` | GKT, HGKT |
| `predictor`, `settings` | `NeuralPredictor`, which puts a network behind `Predictor` |
| `network`, `sequence` | The bases of whykt's variants and of the published networks |
| `exercise_encoder`, `batching` | From exercises and queries to tensors |
| `training`, `runtime` | The training loop; the device, threads and seed |

The attribute names of a network's layers are keys of the model file, so they can't change.
"""
