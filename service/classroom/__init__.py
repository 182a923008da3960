"""`whykt app`: a teacher's classes in the browser, on the service's database."""
