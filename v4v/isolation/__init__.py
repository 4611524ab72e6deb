"""The one place that builds a bubblewrap command or talks to Docker."""
