"""The ways to get the errors of a snapshot: a language server, or the project's compiler."""
