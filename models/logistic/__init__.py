"""Logistic models: `predictors` defines each as a list of `terms`, and `solver` fits them."""
