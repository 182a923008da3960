"""Mastery of each concept, from a Rasch model of exercises and a Kalman filter of the student."""
