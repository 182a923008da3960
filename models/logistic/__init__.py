"""Logistic models: log-odds from exercises, concepts and counts of earlier answers."""
