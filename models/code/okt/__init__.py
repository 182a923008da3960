"""Open-ended knowledge tracing: a language model writes the program from a knowledge state."""
