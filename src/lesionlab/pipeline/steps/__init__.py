"""The built-in steps. Every module here is imported when a step is looked for."""
