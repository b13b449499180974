"""The two papers' own numbers and analyses, which alone may know a task by name."""
