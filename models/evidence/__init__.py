"""The default predictor: a logistic regression on features of the past, corrected by trees."""
